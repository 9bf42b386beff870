//! Conversion of rectangles.

use blendcheck_oracle::Rectangle;
use windows::Win32::Foundation::RECT;

/// Converts a rectangle to a RECT, whose right and bottom edges are exclusive.
pub fn to_rect(Rectangle { x, y, width, height }: Rectangle) -> RECT {
    let [left, top, right, bottom] = [x, y, x + width, y + height].map(u32::cast_signed);
    RECT { left, top, right, bottom }
}
