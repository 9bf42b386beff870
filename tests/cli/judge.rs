//! Tests of `blendcheck judge`.

use std::path::Path;

use blendcheck::oracle::{Api, BlendState, Draw, Encoding, Format, Job, Profile, Target, reference};
use itertools::Itertools;

use crate::support::Sandbox;

const OVER: &str = "--color SRC_ALPHA,INV_SRC_ALPHA,ADD --alpha SRC_ALPHA,INV_SRC_ALPHA,ADD";
const RAW_FILES: &str = "--src src.raw --dst dst.raw --actual actual.raw";
/// With no channel written, `--actual` passes exactly if its codes equal those of `--dst`.
const UNCHANGED: &str = "judge --off --mask 0 --profile exact --size 5x3 --src dst.raw --dst dst.raw";

fn write_bytes(sandbox: &Sandbox, name: &str, bytes: &[u8]) {
    fs_err::write(sandbox.path(name), bytes).unwrap();
}

fn read_fixture(name: &str) -> Vec<u8> {
    fs_err::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/images").join(name)).unwrap()
}

/// The fixtures' pixels in `format`. `get_code` takes the index that their README defines.
fn encode_fixture_pixels(format: Format, get_code: fn(u32) -> u32) -> Vec<u8> {
    let mut bytes = vec![0; 15 * format.bytes_per_pixel()];
    for pixel in 0..15 {
        format.write_codes(&mut bytes, pixel as usize, [0, 1, 2, 3].map(|channel| get_code(4 * pixel + channel)));
    }
    bytes
}

const fn get_8bit_code(index: u32) -> u32 {
    (37 * index + 11) % 256
}

const fn get_half_code(index: u32) -> u32 {
    ((1031 * index + 1) % 0x7c00) | (index % 2) << 15
}

/// A DDS file with the DX10 header.
fn encode_dds(dxgi_format: u32, [width, height]: [u32; 2], pixels: &[u8]) -> Vec<u8> {
    let mut words = [0; 37];
    words[..5].copy_from_slice(&[u32::from_le_bytes(*b"DDS "), 124, 0x1007, height, width]);
    words[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    words[32..36].copy_from_slice(&[dxgi_format, 3, 0, 1]);
    words.into_iter().flat_map(u32::to_le_bytes).chain(pixels.iter().copied()).collect()
}

/// Writes src.raw and dst.raw in R8G8B8A8_UNORM, and returns the job that blends them with `color` and [`OVER`]'s alpha.
fn write_over_inputs(sandbox: &Sandbox, [width, height]: [u32; 2], color: &str) -> Job {
    let format = Format::R8G8B8A8Unorm;
    let generate_bytes = |seed: u64| {
        let hash = |pixel: u32| xxhash_rust::xxh3::xxh3_64_with_seed(&pixel.to_le_bytes(), seed) as u32;
        (0..width * height).flat_map(|pixel| hash(pixel).to_le_bytes()).collect_vec()
    };
    let [source, bytes] = [1, 2].map(generate_bytes);
    write_bytes(sandbox, "src.raw", &source);
    write_bytes(sandbox, "dst.raw", &bytes);
    let colors = source.chunks(4).map(|pixel| format.decode(format.read_codes(pixel, 0))).collect();
    let state =
        BlendState::blending(Api::D3d12, color.parse().unwrap(), "SRC_ALPHA,INV_SRC_ALPHA,ADD".parse().unwrap());
    Job { width, height, targets: vec![Target { format, bytes }], draws: vec![Draw::new(state, colors)] }
}

#[test]
fn reads_files_of_other_programs_bit_for_bit() {
    let get_float_code: fn(u32) -> u32 = |index| Encoding::Float16.decode(get_half_code(index)).to_bits();
    let sandbox = Sandbox::new();
    for (name, format, get_code) in [
        ("pillow-rgba.png", Format::R8G8B8A8Unorm, get_8bit_code as fn(u32) -> u32),
        ("pillow-rgba.png", Format::B8G8R8A8Srgb, get_8bit_code),
        ("pillow-palette.png", Format::R8G8B8A8Unorm, get_8bit_code),
        ("pillow-rgb.png", Format::B8G8R8X8Unorm, get_8bit_code),
        ("pillow-grey.png", Format::A8Unorm, |index| get_8bit_code(index - index % 4)),
        ("pillow-rgba.dds", Format::R8G8B8A8Unorm, get_8bit_code),
        ("pillow-rgb.dds", Format::B8G8R8X8Unorm, get_8bit_code),
        ("pillow-grey.dds", Format::R8Unorm, get_8bit_code),
        ("pypng-rgba16-interlaced.png", Format::R16G16B16A16Unorm, |index| (4099 * index + 258) % 65536),
        ("openexr-half-piz.exr", Format::R16G16B16A16Float, get_half_code),
        ("openexr-float-tiled.exr", Format::R16G16B16A16Float, get_half_code),
        ("openexr-float-tiled.exr", Format::R32G32B32A32Float, get_float_code),
    ] {
        write_bytes(&sandbox, name, &read_fixture(name));
        write_bytes(&sandbox, "dst.raw", &encode_fixture_pixels(format, get_code));
        sandbox.run(0, &format!("{UNCHANGED} --format {format} --actual {name}"));
        let channel_count = 15 * format.iter_stored_channels().count();
        assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["exact"], channel_count, "{name}");
    }
}

#[test]
fn reads_typeless_and_wider_dds() {
    let sandbox = Sandbox::new();
    let halves = encode_fixture_pixels(Format::R16G16B16A16Float, get_half_code);
    let replicated = encode_fixture_pixels(Format::R8G8B8A8Unorm, |index| (index % 16) * 17);
    let nibbles = encode_fixture_pixels(Format::B4G4R4A4Unorm, |index| index % 16);
    for (format, dxgi_format, pixels, expected) in
        [("R16G16B16A16_FLOAT", 9, &halves, &halves), ("B4G4R4A4_UNORM", 28, &replicated, &nibbles)]
    {
        write_bytes(&sandbox, "dst.raw", expected);
        write_bytes(&sandbox, "actual.dds", &encode_dds(dxgi_format, [5, 3], pixels));
        sandbox.run(0, &format!("{UNCHANGED} --format {format} --actual actual.dds"));
    }
}

#[test]
fn rejects_unusable_files_with_their_cause() {
    let sandbox = Sandbox::new();
    let png = read_fixture("pillow-rgba.png");
    for (format, bytes, expected_message) in [
        (Format::R8G8B8A8Unorm, read_fixture("pillow-rgb.png"), "it has no channel A"),
        (Format::R10G10B10A2Unorm, png.clone(), "expected 10-bit UNORM in channel R, found 8-bit UNORM"),
        (Format::R16Float, read_fixture("pypng-rgba16-interlaced.png"), "expected 16-bit float"),
        (Format::R32Float, read_fixture("openexr-half-piz.exr"), "found 16-bit float"),
        (Format::B5G6R5Unorm, png.clone(), "channel R of pixel (0, 0) is code 11"),
        (Format::R16Float, read_fixture("openexr-b44.exr"), "expected lossless compression"),
        (Format::R8Unorm, read_fixture("pillow-dxt5.dds"), "FourCC `DXT5`"),
        (Format::R8Unorm, encode_dds(61, [3, 5], &[0; 15]), "5x3, found 3x5"),
        (Format::R8Unorm, encode_dds(61, [5, 3], &[0; 14]), "expected 15 bytes of pixels, found 14"),
        (Format::R8Unorm, encode_dds(2, [16384, 16384], &[]), "the size limit"),
        (Format::R8Unorm, png[..png.len() - 30].to_vec(), "--actual actual.bin"),
        (Format::R8Unorm, Vec::new(), "expected a PNG, OpenEXR or DDS file"),
    ] {
        write_bytes(&sandbox, "dst.raw", &vec![0; 15 * format.bytes_per_pixel()]);
        write_bytes(&sandbox, "actual.bin", &bytes);
        sandbox.run(2, &format!("{UNCHANGED} --format {format} --actual actual.bin")).assert_contains(expected_message);
    }
    let raw_files = "judge --off --format R8_UNORM --src dst.raw --dst dst.raw --actual dst.raw";
    sandbox.run(2, raw_files).assert_contains("needs --size");
    sandbox.run(2, &format!("{raw_files} --size 4x4")).assert_contains("expected 16 bytes");
    sandbox.run(2, &format!("{raw_files} --size 99999x99999")).assert_contains("the size limit");
}

#[test]
fn finds_one_wrong_channel_at_its_image_coordinates() {
    let sandbox = Sandbox::new();
    let mut actual =
        reference(&write_over_inputs(&sandbox, [5000, 21], "SRC_ALPHA,INV_SRC_ALPHA,ADD"), Profile::D3d12).remove(0);
    let command = format!("judge --format R8G8B8A8_UNORM {OVER} {RAW_FILES} --size 5000x21");
    write_bytes(&sandbox, "actual.raw", &actual);
    sandbox.run(0, &command);
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["exact"], actual.len());

    *actual.last_mut().unwrap() ^= 0x80;
    write_bytes(&sandbox, "actual.raw", &actual);
    let output = sandbox.run(1, &command);
    output.assert_contains("pixel (4999, 20)").assert_contains("1 wrong pixel, within (4999, 20) to (4999, 20)");
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["wrong"], 1);
    sandbox.run(1, output.get_line_suffix("rerun: blendcheck"));
    assert!(sandbox.path("blendcheck-rerun/results.json").exists());
    sandbox.run(0, "report blendcheck-out");
}

#[test]
fn diagnoses_wrong_factor_with_runnable_reproducer() {
    let sandbox = Sandbox::new();
    let job = write_over_inputs(&sandbox, [40, 30], "ONE,INV_SRC_ALPHA,ADD");
    write_bytes(&sandbox, "actual.raw", &reference(&job, Profile::D3d12)[0]);
    let output = sandbox.run(1, &format!("judge --format R8G8B8A8_UNORM {OVER} {RAW_FILES} --size 40x30"));

    let results = sandbox.read_results("blendcheck-out");
    let model = results["passes"][0]["findings"][0]["models"][0].as_str().unwrap();
    let reproducer = output.get_line_suffix("reproducer:");
    sandbox.run(1, &format!("run '{reproducer}' --runner 'faulty:{model}' --profile d3d12 --out faulty"));
    sandbox.run(0, &format!("run '{reproducer}' --runner cpu --out cpu"));
}

#[test]
fn reads_green_from_the_alpha_of_a_luminance_file() {
    let mut header = [0; 32];
    header[..5].copy_from_slice(&[u32::from_le_bytes(*b"DDS "), 124, 0x1007, 3, 5]);
    // A8L8: DDPF_LUMINANCE with DDPF_ALPHAPIXELS, in 16 bits.
    header[19..27].copy_from_slice(&[32, 0x2_0001, 0, 16, 0xff, 0, 0, 0xff00]);
    let (sandbox, mut pixels) = (Sandbox::new(), encode_fixture_pixels(Format::R8G8Unorm, get_8bit_code));
    write_bytes(&sandbox, "dst.raw", &pixels);
    for expected_status in [0, 1] {
        write_bytes(&sandbox, "actual.dds", &[header.map(u32::to_le_bytes).as_flattened(), &pixels].concat());
        sandbox.run(expected_status, &format!("{UNCHANGED} --format R8G8_UNORM --actual actual.dds"));
        pixels[1] ^= 1;
    }
}
