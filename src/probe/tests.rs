//! Probes models whose properties are known.

use blendcheck_faulty::{Evaluation, Model, Numerics, Precision, Rounding};
use blendcheck_oracle::Format::{self, *};
use blendcheck_oracle::{Api, Job};
use blendcheck_runners::{Answer, Capabilities, Identity, Runner};

use super::probe_runner;
use super::table::PROPERTY_NAMES;

fn probe_format(runner: &mut dyn Runner, format: Format) -> Vec<String> {
    let row = probe_runner("known", runner, &[format]).probe.unwrap().rows.remove(0);
    row.answers.into_iter().map(|answer| answer.unwrap_or_else(|| "-".into())).collect()
}

fn probe_property(runner: &mut dyn Runner, format: Format, property: &str) -> String {
    probe_format(runner, format).remove(PROPERTY_NAMES.iter().position(|name| *name == property).unwrap())
}

fn parse_model(name: &str) -> Model {
    name.parse().unwrap()
}

#[test]
fn measures_reference_model() {
    let format_row = |format| probe_format(&mut Model::default(), format).join("|");
    assert_eq!(
        format_row(R8G8B8A8Srgb),
        "f32|no|inconclusive|nearest|nearest|0|0.000|-|-|-|saturates|to [0, 1]|linear|exact"
    );
    assert_eq!(format_row(R16Snorm), "f32|no|inconclusive|nearest|nearest|0|0.000|-|-|-|saturates|to [-1, 1]|-|-");
    assert_eq!(
        format_row(R16Float),
        "f32|no|none|toward zero|toward zero|0|0.000|kept|NaN|the number|largest finite|no|-|-"
    );
    assert_eq!(format_row(R32Float), "f32|no|none|-|-|0|0.000|flushed|NaN|the number|Inf|no|-|-");
}

#[test]
fn identifies_each_single_deviation() {
    let cases = [
        ("fixed8", B5G6R5Unorm, "working precision", "8-bit fixed"),
        ("fixed12", A8Unorm, "working precision", "12-bit fixed"),
        ("fixed16", R10G10B10A2Unorm, "working precision", "16-bit fixed"),
        ("f16", R8G8B8A8Unorm, "working precision", "f16"),
        ("f16-on-f32", R32Float, "working precision", "f16"),
        ("quantized-source", B8G8R8X8Unorm, "source quantised", "to 8-bit fixed"),
        ("quantized-source", R16G16Float, "source quantised", "to f16"),
        ("fused", R16G16B16A16Float, "fusing", "source product"),
        ("fused-dest", R11G11B10Float, "fusing", "destination product"),
        ("fused-both", R32Float, "fusing", "both products"),
        ("fixed8+fused-both", B5G6R5Unorm, "fusing", "both products"),
        ("fixed8", R8Unorm, "fusing", "none"),
        ("fixed8", R8G8B8A8Unorm, "working precision", "8-bit fixed"),
        ("truncate", R16Unorm, "rounding after blending", "toward zero"),
        ("round-up", R8Snorm, "rounding, blending off", "up"),
        ("float-store-nearest", R16Float, "rounding after blending", "nearest, ties even"),
        ("truncate", R8Unorm, "worst error", "1"),
        ("flush-f16-denormals", R16Float, "denormals", "flushed"),
        ("keep-f32-denormals", R32Float, "denormals", "kept"),
        ("zero-beats-nan", R16Float, "0 x Inf", "0"),
        ("zero-skipped", R32Float, "0 x Inf", "NaN, but 0 for ZERO"),
        ("min-max-nan", R16Float, "NaN in MIN and MAX", "NaN"),
        ("min-max-nan-source", R32Float, "NaN in MIN and MAX", "the source"),
        ("min-max-nan-dest", R11G11B10Float, "NaN in MIN and MAX", "the destination"),
        ("overflow-to-inf", R16Float, "overflow", "Inf"),
        ("overflow-wraps", R8Unorm, "overflow", "wraps"),
        ("no-constant-clamp", B4G4R4A4Unorm, "constant clamped", "no"),
        ("float-constant-clamped", R16Float, "constant clamped", "to [0, 1]"),
        ("srgb-gamma", R8G8B8A8Srgb, "sRGB blending", "gamma"),
        ("srgb-off", R8G8B8A8Srgb, "sRGB blending", "no conversion"),
        ("srgb-power", R8G8B8A8Srgb, "sRGB curve", "power 2.2"),
    ];
    for (name, format, property, expected) in cases {
        assert_eq!(probe_property(&mut parse_model(name), format, property), expected, "{name} on {format}");
    }
}

#[test]
fn separates_combined_deviations() {
    let numerics = Numerics {
        precision: Precision::Fixed(14),
        source_precision: Precision::F16,
        evaluation: Evaluation::FusedBoth,
        fixed_store: Rounding::TowardZero,
        ..Numerics::REFERENCE
    };
    let cells = probe_format(&mut Model::new(numerics), R8G8B8A8Unorm);
    assert_eq!(cells[..4], ["14-bit fixed", "to f16", "both products", "toward zero"]);
}

#[test]
fn reports_unmodelled_arithmetic_as_inconclusive() {
    assert_eq!(probe_format(&mut parse_model("div256"), R8G8B8A8Unorm)[..4], ["inconclusive"; 4]);
}

/// A model with restricted capabilities that reports a crash for MIN and MAX.
struct RestrictedRunner(Model, Capabilities);

impl Runner for RestrictedRunner {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn capabilities(&self) -> Capabilities {
        self.1.clone()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        assert!(jobs.iter().all(|job| job.check_states().is_ok() && self.1.find_missing_capability(job).is_none()));
        let should_crash = |job: &Job| !job.draws[0].state.targets[0].color.op.uses_factors();
        if jobs.iter().any(should_crash) { vec![Answer::Crashed("device lost".into())] } else { self.0.run(jobs) }
    }
}

#[test]
fn probes_d3d9_runner_with_d3d9_jobs() {
    let mut device =
        RestrictedRunner(parse_model("srgb-gamma"), Capabilities { apis: vec![Api::D3d9], ..Capabilities::default() });
    assert_eq!(probe_format(&mut device, B8G8R8A8Srgb)[11..], ["-", "gamma", "exact"]);

    let pass = probe_runner("known", &mut device, &[R8Snorm, R16Float]);
    let rows = pass.probe.unwrap().rows;
    assert_eq!((rows.len(), rows[0].answers[9].as_deref()), (1, Some("inconclusive")));
    assert_eq!(pass.unsupported.into_keys().collect::<Vec<_>>(), ["API d3d12"]);
    assert!(matches!(&pass.notes[..], [note] if note.fails && note.text.contains("device lost")));
}

#[test]
fn reports_quantization_as_inconclusive_with_8bit_sources() {
    let mut device = RestrictedRunner(Model::default(), Capabilities { sources_8bit: true, ..Capabilities::default() });
    assert!(probe_property(&mut device, R8Unorm, "source quantised").starts_with("inconclusive"));
    assert_eq!(probe_property(&mut device, R16Float, "0 x Inf"), "inconclusive");
}

/// A model that declares only `equations`, each for both colour and alpha.
struct FixedOperatorRunner {
    model: Model,
    equations: &'static [&'static str],
}

impl Runner for FixedOperatorRunner {
    fn identity(&self) -> Identity {
        self.model.identity()
    }

    fn capabilities(&self) -> Capabilities {
        let equations = self.equations.iter().map(|text| (text.parse().unwrap(), text.parse().unwrap())).collect();
        Capabilities { equations: Some(equations), ..Capabilities::default() }
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        assert!(jobs.iter().all(|job| self.capabilities().find_missing_capability(job).is_none()));
        self.model.run(jobs)
    }
}

#[test]
fn uses_declared_equations_in_place_of_unsupported_ones() {
    let equations = &["ONE,ZERO,ADD", "ONE,INV_SRC_ALPHA,ADD", "DEST_ALPHA,INV_SRC_ALPHA,ADD"];
    for (model, format, property, expected) in [
        ("fixed8", R8G8B8A8Unorm, "working precision", "8-bit fixed"),
        ("fixed8", R8G8B8A8Unorm, "fusing", "none"),
        ("truncate", R8G8B8A8Unorm, "rounding after blending", "toward zero"),
        ("truncate", R8G8B8A8Unorm, "worst error", "1"),
        ("srgb-gamma", R8G8B8A8Srgb, "sRGB blending", "gamma"),
    ] {
        let mut runner = FixedOperatorRunner { model: parse_model(model), equations };
        assert!(probe_property(&mut runner, format, property).starts_with(expected), "{model}: {property}");
    }
}
