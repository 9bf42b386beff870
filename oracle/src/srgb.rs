//! The sRGB curves (FS 3.2.3.7, 3.2.3.8), and tables of them that are the same on every platform.

/// The sRGB decoding curve (FS 3.2.3.7), for values from 0 to 1.
pub const fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 {
        return encoded / 12.92;
    }
    let base = (encoded + 0.055) / 1.055;
    base * base * compute_fifth_root(base * base)
}

/// The sRGB encoding curve (FS 3.2.3.8).
pub fn linear_to_srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// Newton's method, as `powf` cannot fill a table at compile time. Twelve steps converge from 0.008 up.
const fn compute_fifth_root(value: f64) -> f64 {
    let (mut root, mut step) = (1.0, 0);
    while step < 12 {
        root += (value / (root * root * root * root) - root) / 5.0;
        step += 1;
    }
    root
}

macro_rules! table {
    ($zero:expr; $len:expr, |$index:ident| $entry:expr) => {{
        let mut table = [$zero; $len];
        let mut $index = 0;
        while $index < $len {
            table[$index] = $entry;
            $index += 1;
        }
        table
    }};
}

/// The linear value at every tenth of a code.
static TENTHS: [f64; 2551] = table!(0.0; 2551, |tenth| srgb_to_linear(tenth as f64 / 2550.0));

static DECODED: [f32; 256] = table!(0.0; 256, |code| TENTHS[code * 10] as f32);

/// For each code, the least f32 that is stored as a greater one.
static NEXT_CODE_FROM: [f32; 256] = table!(0.0; 256, |code| if code == 255 {
    f32::INFINITY
} else {
    let halfway = TENTHS[code * 10 + 5];
    if (halfway as f32 as f64) < halfway { (halfway as f32).next_up() } else { halfway as f32 }
});

/// Codes lie more than 1/4096 apart, so the values that round to one multiple of it have at most two codes.
const BUCKETS: usize = 4096;

/// The lower of each bucket's two codes. The table's length avoids a bounds check in `encode`.
static FIRST_CODE: [u8; 2 * BUCKETS] = {
    let mut code = 0;
    table!(0; 2 * BUCKETS, |bucket| {
        if (bucket as f32 - 0.5) / BUCKETS as f32 >= NEXT_CODE_FROM[code] {
            code += 1;
        }
        code as u8
    })
};

/// The exact curve at `code`, rounded to f32.
#[inline(always)]
pub(crate) fn decode(code: u32) -> f32 {
    DECODED[code as u8 as usize]
}

/// The code nearest to `linear`, which lies in [0, 1], on the sRGB side of the exact curve.
#[inline(always)]
pub(crate) fn encode(linear: f32) -> u32 {
    // The ULP of 2048 is 1/4096, so the sum's low bits count buckets.
    let code = FIRST_CODE[(linear + 2048.0).to_bits() as usize % FIRST_CODE.len()];
    u32::from(code) + u32::from(linear >= NEXT_CODE_FROM[usize::from(code)])
}

/// The linear value `tenths` of a code away from `code`, clamped to [0, 1].
#[inline(always)]
pub(crate) fn decode_code_with_offset(code: i32, tenths: i32) -> f64 {
    TENTHS[(code * 10 + tenths).clamp(0, 2550) as usize]
}
