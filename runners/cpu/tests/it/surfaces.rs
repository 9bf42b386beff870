//! Widths, pitches, alignment, threads and errors.

use blendcheck_cpu::{BlendError, Blender, SimdLevel, Source, Surface};
use blendcheck_oracle::{Api, BlendState, Format, Job, Profile, reference};
use fastrand::Rng;

use crate::assert_pixels_equal;
use crate::inputs::{self, ValueClass, select_api};

const PADDING_BYTE: u8 = 0xa5;

/// Rows with padding after each except the last, at an unaligned address.
struct PaddedRows {
    bytes: Vec<u8>,
    start: usize,
    row: usize,
    pitch: usize,
}

impl PaddedRows {
    fn new(rng: &mut Rng, contiguous: &[u8], height: usize) -> Self {
        let (start, row, gap) = (rng.usize(..64), contiguous.len() / height, rng.choice([0, 0, 1, 4, 37]).unwrap());
        let rows = contiguous.chunks(row).collect::<Vec<_>>().join(&vec![PADDING_BYTE; gap][..]);
        Self { bytes: [vec![PADDING_BYTE; start], rows].concat(), start, row, pitch: row + gap }
    }

    fn as_source(&self, stored: bool) -> Source<'_> {
        let new = if stored { Source::stored } else { Source::rgba_bytes };
        new(&self.bytes[self.start..], self.pitch)
    }

    fn extract_rows(&self) -> Vec<u8> {
        let rows = || self.bytes[self.start..].chunks(self.pitch);
        assert!(rows().flat_map(|row| &row[self.row..]).all(|&byte| byte == PADDING_BYTE), "a gap was written");
        rows().map(|row| &row[..self.row]).collect::<Vec<_>>().concat()
    }
}

fn check_padded(rng: &mut Rng, format: Format, width: usize, height: usize) {
    let state = inputs::generate_state(rng, select_api(format), &[format]);
    let row = inputs::generate_job(rng, &[format], &[state], (width * height).min(1009), ValueClass::Any);
    let order: Vec<_> = (0..width * height).map(|pixel| pixel % row.pixels()).collect();
    let stored = [(); 2]
        .map(|()| format.copy_pixels(&inputs::generate_pixels(rng, format, row.pixels(), ValueClass::Any), &order));
    let mut job = Job { width: width as u32, height: height as u32, ..row.select_pixels(&order) };
    inputs::set_sources(&mut job, [&stored[0], &stored[1]]);
    let (draw, expected) = (&job.draws[0], reference(&job, Profile::Exact));
    let floats = [&draw.sources[0], &draw.source1].map(|values| bytemuck::cast_slice(values));
    for level in SimdLevel::available() {
        for is_stored in [[true, true], [false, false], [rng.bool(), rng.bool()]] {
            let [source, source1] = [0, 1].map(|index| {
                PaddedRows::new(rng, if is_stored[index] { &stored[index] } else { floats[index] }, height)
            });
            let mut dest = PaddedRows::new(rng, &job.targets[0].bytes, height);
            let mut surface = Surface::new(format, width, height, dest.pitch, &mut dest.bytes[dest.start..]).unwrap();
            let blender = Blender::new(state).constant(draw.constant).level(level);
            blender.blend(&mut surface, source.as_source(is_stored[0]), Some(source1.as_source(is_stored[1]))).unwrap();
            assert_pixels_equal(
                &job,
                0,
                &expected[0],
                &dest.extract_rows(),
                &format!("{level}, {width}x{height}, stored {is_stored:?}"),
            );
        }
    }
}

#[test]
fn matches_reference_for_odd_widths_pitches_and_alignments() {
    let mut rng = Rng::with_seed(1);
    for format in Format::BLENDABLE {
        for width in [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 257, 531] {
            check_padded(&mut rng, format, width, 3);
        }
    }
}

#[test]
fn matches_reference_across_parallel_bands() {
    check_padded(&mut Rng::with_seed(2), Format::R8G8Unorm, 701, 379);
}

#[test]
fn accepts_empty_surfaces() {
    for (width, height) in [(0, 0), (0, usize::MAX), (5, 0)] {
        let mut surface = Surface::new(Format::R8Unorm, width, height, 5, &mut []).unwrap();
        assert_eq!(Blender::new(BlendState::new(Api::D3d12)).blend(&mut surface, Source::rgba(&[], 5), None), Ok(()));
    }
}

#[test]
fn reports_invalid_pitch_and_length() {
    let error = |width, height, pitch| {
        Surface::new(Format::R8G8Unorm, width, height, pitch, &mut [0; 20]).unwrap_err().to_string()
    };
    assert_eq!(error(4, 2, 7), "surface pitch: expected at least 8 bytes (4 pixels of R8G8_UNORM), found 7");
    assert_eq!(error(4, 2, 13), "surface length: expected at least 21 bytes (2 rows at pitch 13), found 20");
    assert!(error(usize::MAX, 1, usize::MAX).contains("surface pitch"));
    assert!(error(1, usize::MAX, usize::MAX).contains("found 20"));
}

#[test]
fn rejected_blend_leaves_surface_unchanged() {
    let dual = "SRC1_ALPHA,ZERO,ADD".parse().unwrap();
    let blender = Blender::new(BlendState::blending(Api::D3d12, dual, dual));
    let mut bytes = [9; 4];
    let mut surface = Surface::new(Format::R8Unorm, 2, 2, 2, &mut bytes).unwrap();
    let (whole, short) = (Source::stored(&[1; 4], 2), Source::rgba(&[[1.0; 4]; 3], 2));
    let mut error = |blender: Blender, source, source1| blender.blend(&mut surface, source, source1).unwrap_err();
    assert_eq!(error(blender, whole, None), BlendError::NoSecondSource);
    assert!(matches!(error(blender, short, Some(whole)), BlendError::Length { buffer: "source", .. }));
    assert!(matches!(error(blender, whole, Some(short)), BlendError::Length { buffer: "second source", .. }));
    assert!(matches!(error(blender.target(1), whole, Some(whole)), BlendError::Invalid(_)));
    assert!(matches!(error(blender.target(usize::MAX), whole, Some(whole)), BlendError::Invalid(_)));
    assert_eq!(bytes, [9; 4]);
}
