//! Calls the exported functions as C would. examples/oracle tests them through the header.

use std::ffi::CStr;
use std::hint::black_box;
use std::ptr;
use std::time::Instant;

use blendcheck_cpu::Source;
use blendcheck_oracle::{Api, Format, Profile};
use blendcheck_runners::protocol::encode_format;

use super::*;

const D3D12: u32 = Api::D3d12 as u32;

fn create_over(api: u32, format: Format) -> BlendDescription {
    let over = EquationDescription { src: 5, dest: 6, op: 1 };
    let enable = u32::from(!format.is_integer());
    BlendDescription { enable, color: over, alpha: over, ..bc_new_blend(api, encode_format(format)) }
}

fn generate_bytes(length: usize, seed: u32) -> Vec<u8> {
    (0..length as u32).map(|index| ((index ^ seed).wrapping_mul(0x9e37_79b1) >> 19) as u8).collect()
}

fn describe_buffer(bytes: &[u8], pitch: usize) -> PixelBuffer {
    PixelBuffer { bytes: bytes.as_ptr().cast(), size: bytes.len(), pitch }
}

fn describe_sources([width, height]: [u32; 2], source: PixelBuffer) -> ShaderOutputs {
    ShaderOutputs { width, height, source, source1: PixelBuffer::from_pixel(ptr::null(), 0), has_target_format: 1 }
}

fn call_with_error(call: impl FnOnce(*mut ErrorMessage) -> ResultCode) -> (ResultCode, String) {
    let mut error = ErrorMessage { message: [1; MAX_MESSAGE_SIZE] };
    let code = call(&raw mut error);
    (code, CStr::from_bytes_until_nul(bytemuck::cast_slice(&error.message)).unwrap().to_str().unwrap().to_owned())
}

fn blend_bytes(
    blend: &BlendDescription,
    sources: &ShaderOutputs,
    target: &mut [u8],
    pitch: usize,
) -> (ResultCode, String) {
    // SAFETY: every buffer has its stated size.
    call_with_error(|error| unsafe {
        bc_blend_surface(blend, sources, target.as_mut_ptr().cast(), target.len(), pitch, error)
    })
}

fn judge_bytes(
    blend: &BlendDescription,
    sources: &ShaderOutputs,
    [destination, actual]: [PixelBuffer; 2],
) -> (VerdictCounts, [WrongChannelReport; 2]) {
    let (mut counts, mut wrong) = (VerdictCounts::default(), [WrongChannelReport::default(); 2]);
    let profile = Profile::Exact as u32;
    // SAFETY: every buffer has its stated size.
    let result = call_with_error(|error| unsafe {
        bc_judge_surface(blend, profile, sources, destination, actual, &raw mut counts, wrong.as_mut_ptr(), 2, error)
    });
    assert_eq!(result, (ResultCode::BcOk, String::new()));
    (counts, wrong)
}

#[test]
fn judges_own_blend_as_exact_in_every_format() {
    for format in Format::ALL {
        for api in [Api::D3d9, Api::D3d12].into_iter().filter(|&api| format.exists_in(api)) {
            let (blend, pitch) = (create_over(api as u32, format), 37 * format.bytes_per_pixel() + 3);
            let [source, destination] = [1, 0x5a5a].map(|seed| generate_bytes(5 * pitch, seed));
            let (sources, mut actual) =
                (describe_sources([37, 5], describe_buffer(&source, pitch)), destination.clone());
            assert_eq!(blend_bytes(&blend, &sources, &mut actual, pitch), (ResultCode::BcOk, String::new()));
            assert_ne!(actual, destination, "{api} {format}");

            let (counts, _) =
                judge_bytes(&blend, &sources, [&destination, &actual].map(|bytes| describe_buffer(bytes, pitch)));
            let channel_count = 37 * 5 * format.iter_stored_channels().count() as u64;
            assert_eq!((counts.exact + counts.unjudged, counts.wrong), (channel_count, 0), "{api} {format}");
        }
    }
}

#[test]
fn reports_first_wrong_channels_with_coordinates() {
    let (blend, pitch) = (create_over(D3D12, Format::R8G8B8A8Unorm), 1300);
    let [source, destination] = [1, 0x5a5a].map(|seed| generate_bytes(200 * pitch, seed));
    let (sources, mut actual) = (describe_sources([300, 200], describe_buffer(&source, pitch)), destination.clone());
    blend_bytes(&blend, &sources, &mut actual, pitch);
    let corrupted = [[7, 3, 1], [299, 120, 3], [0, 199, 0]];
    for [x, y, channel] in corrupted {
        actual[y * pitch + 4 * x + channel] ^= 0x80;
    }

    let (counts, wrong) =
        judge_bytes(&blend, &sources, [&destination, &actual].map(|bytes| describe_buffer(bytes, pitch)));
    assert_eq!(counts, VerdictCounts { exact: 300 * 200 * 4 - 3, wrong: 3, ..VerdictCounts::default() });
    assert_eq!(wrong.map(|report| [report.x, report.y, report.channel].map(|value| value as usize)), corrupted[..2]);
    assert_eq!(wrong.map(|report| (report.expected ^ report.actual, report.distance)), [(0x80, 128); 2]);
}

#[test]
fn rejects_invalid_arguments_without_writing() {
    let (blend, source) = (create_over(D3D12, Format::R8G8B8A8Unorm), [9; 16]);
    let sources = describe_sources([2, 2], describe_buffer(&source, 8));
    let with_factor = |src| BlendDescription { color: EquationDescription { src, ..blend.color }, ..blend };
    for (blend, sources, pitch, expected_message) in [
        (BlendDescription { api: 77, ..blend }, sources, 8, "blend.api: expected an API such as BC_D3D12, found 77"),
        (BlendDescription { format: 0, ..blend }, sources, 8, "blend.format"),
        (BlendDescription { write_mask: 16, ..blend }, sources, 8, "blend.write_mask"),
        (with_factor(99), sources, 8, "blend.color.src"),
        (with_factor(12), sources, 8, "BOTHSRCALPHA"),
        (with_factor(16), sources, 8, "source1"),
        (blend, sources, 7, "target pitch"),
        (blend, sources, usize::MAX, "target length"),
        (blend, ShaderOutputs { height: u32::MAX, ..sources }, 8, "source length"),
        (blend, ShaderOutputs { width: 0, ..sources }, 8, "found 0x2"),
        (blend, ShaderOutputs { source: sources.source1, ..sources }, 8, "source: expected a pointer"),
    ] {
        let mut target = [1; 16];
        let (code, message) = blend_bytes(&blend, &sources, &mut target, pitch);
        assert_eq!((code, target), (ResultCode::BcInvalidArgument, [1; 16]));
        assert!(message.contains(expected_message), "{message}");
    }
    let mut target = [1; 16];
    let aliased = describe_sources([2, 2], describe_buffer(&target, 8));
    assert!(blend_bytes(&blend, &aliased, &mut target, 8).1.contains("overlaps"));
}

#[test]
fn converts_panic_to_truncated_message() {
    // SAFETY: `error` is valid.
    let (code, message) = call_with_error(|error| unsafe { run_guarded(error, || panic!("{}", "é".repeat(300))) });
    assert_eq!(code, ResultCode::BcInternalError);
    assert!(message.starts_with("internal error: éé") && message.len() < MAX_MESSAGE_SIZE, "{message}");
}

#[test]
#[ignore = "a measurement: run it with --ignored --nocapture"]
fn adds_at_most_5_percent_to_rust_api() {
    const PITCH: usize = 256 * 4;
    let blend = create_over(D3D12, Format::R8G8B8A8Unorm);
    let DecodedState { state, format, .. } = blend.decode().unwrap();
    let [source, mut target] = [1, 0x5a5a].map(|seed| generate_bytes(128 * PITCH, seed));
    let sources = describe_sources([256, 128], describe_buffer(&source, PITCH));
    let (mut rust_times, mut c_times) = (Vec::new(), Vec::new());
    for _ in 0..20_001 {
        let start = Instant::now();
        let mut surface = Surface::new(format, 256, 128, PITCH, &mut target).unwrap();
        Blender::new(black_box(state)).blend(&mut surface, Source::stored(&source, PITCH), None).unwrap();
        rust_times.push(start.elapsed());

        let (start, pointer) = (Instant::now(), target.as_mut_ptr().cast());
        // SAFETY: every buffer has its stated size.
        let code =
            unsafe { bc_blend_surface(black_box(&blend), &sources, pointer, target.len(), PITCH, ptr::null_mut()) };
        c_times.push(start.elapsed());
        assert_eq!(code, ResultCode::BcOk);
    }
    let [rust_median, c_median] = [rust_times, c_times].map(|mut times| *times.select_nth_unstable(10_000).1);
    println!("median of a 256x128 blend: Rust {rust_median:?}, C {c_median:?}");
    assert!(c_median.as_secs_f64() <= 1.05 * rust_median.as_secs_f64());
}
