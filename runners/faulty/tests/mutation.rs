//! The suite's mutation score: under each profile, and with any one optional capability missing, `quick` catches every
//! forbidden entry but those listed here, and reports no failure for the others.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use blendcheck_cases::{Group, State, Suite};
use blendcheck_faulty::{Category, Conformance, HARDWARE_MODELS, Model, ModelEntry, get_catalogue};
use blendcheck_oracle::Profile::{D3d9, D3d12, Metal, OpenGl, Vulkan};
use blendcheck_oracle::{Api, Factor, Format, Job, Level, Profile, Slot, judge_outputs};
use itertools::Itertools;
use rayon::prelude::*;

const API_PROFILES: [Profile; 5] = [D3d12, D3d9, Vulkan, OpenGl, Metal];
const ALL_BUT_D3D12: &[Profile] = &[D3d9, Vulkan, OpenGl, Metal];
const ALL_BUT_DIRECT3D: &[Profile] = &[Vulkan, OpenGl, Metal];

/// The forbidden entries that other profiles permit, by the rule of the numeric model that permits them.
const SURVIVORS: &[(&str, &[Profile], &[&str])] = &[
    ("Fixed-point store", ALL_BUT_DIRECT3D, &["truncate", "round-up", "packed-truncation", "srgb-curve"]),
    ("Working precision", ALL_BUT_DIRECT3D, &["tile-precision-kept", "rgb565-as-rgb8", "fixed-lerp-rounded"]),
    ("Factor clamp", ALL_BUT_DIRECT3D, &["snorm-factor-clamped"]),
    (
        "Narrow conversion",
        ALL_BUT_D3D12,
        &["float-store-nearest", "overflow-to-inf", "store-rounds-up", "clear-rounds-up"],
    ),
    ("f32 denormals", ALL_BUT_D3D12, &["keep-f32-denormals"]),
    ("Integer output out of range", ALL_BUT_DIRECT3D, &["integer-wraps", "integer-alpha-wraps", "integer-truncated"]),
    ("Alpha-to-coverage of NaN", ALL_BUT_DIRECT3D, &["alpha-to-coverage-nan-covered"]),
    ("Signed zero", ALL_BUT_D3D12, &["negative-zero-lost"]),
    (
        "Non-finite values, in arithmetic and on fixed-point targets",
        ALL_BUT_D3D12,
        &[
            "inf-as-nan",
            "min-max-nan",
            "min-max-nan-dest",
            "min-max-nan-source",
            "nan-as-one",
            "snorm-nan",
            "special-loaded-finite",
            "srgb-nan-constant",
            "srgb-nan-white",
            "zero-beats-nan",
            "zero-one-shortcuts",
            "zero-skipped",
            "zero-slots-skipped",
        ],
    ),
    ("Non-finite values, in conversion", &[D3d9, OpenGl, Metal], &["f11-nan-lost", "inf-as-largest", "nan-scrubbed"]),
];

/// The legal entries that other profiles forbid.
const DIRECT3D_ONLY: &[(&str, &[Profile])] =
    &[("saturate-capped", &[Vulkan, OpenGl]), ("float-range-clamped", &[Vulkan, OpenGl])];

/// The jobs of `quick` with a large stride, so that a failing job comes early whichever case has it. Basic jobs are
/// first, and the large surfaces last.
static QUICK: LazyLock<Vec<Job>> = LazyLock::new(|| {
    const STRIDE: usize = 61;
    let states = list_states(Level::Quick);
    let strided = (0..STRIDE).flat_map(|start| states.iter().skip(start).step_by(STRIDE));
    // Not in parallel: rayon's workers may all be waiting for this lock.
    strided
        .map(|state| state.job(0))
        .sorted_by_cached_key(|job| (!job.is_basic(), is_large(job).then(|| job.count_surface_samples())))
        .collect()
});

/// The checks that a blender passes skip large surfaces, which only repeat their tiles.
fn is_large(job: &Job) -> bool {
    !job.is_flat() && job.count_surface_samples() > 1 << 14
}

fn list_states(level: Level) -> Vec<State> {
    Suite::embedded().groups(level).iter().flat_map(Group::states).filter(|state| state.invalid.is_none()).collect()
}

fn list_entries(conformance: Conformance) -> Vec<&'static ModelEntry> {
    get_catalogue().iter().filter(|entry| entry.conformance == conformance).collect()
}

fn fails_job(entry: &'static ModelEntry, job: &Job, profile: Profile) -> bool {
    entry.may_affect_job(job) && Model::default().with(entry).predicts_failure(job, profile.into())
}

/// The names of the entries that pass all of `quick`.
fn find_survivors(conformance: Conformance, profile: Profile) -> BTreeSet<&'static str> {
    let survives =
        |entry: &&'static ModelEntry| !QUICK.iter().any(|job| !is_large(job) && fails_job(entry, job, profile));
    list_entries(conformance).into_par_iter().filter(survives).map(|entry| entry.name.as_str()).collect()
}

/// A line for the difference between two sets of names, if there is one.
fn describe_difference(label: &str, actual: &BTreeSet<&str>, expected: &BTreeSet<&str>) -> Option<String> {
    let (extra, absent) = (actual - expected, expected - actual);
    (actual != expected).then(|| format!("{label}: {extra:?} survive, and {absent:?} are listed but caught"))
}

/// The legal entries that fail one of `states` under one of `profiles` that permits them, each with the profile and a state.
fn find_false_alarms(states: Vec<State>, profiles: &[Profile]) -> Vec<(&'static ModelEntry, Profile, State)> {
    let is_permitted = |(entry, profile): &(&ModelEntry, Profile)| {
        !DIRECT3D_ONLY.iter().any(|(name, forbidding)| entry.name == *name && forbidding.contains(profile))
    };
    let pairs = list_entries(Conformance::Legal)
        .into_iter()
        .cartesian_product(profiles.iter().copied())
        .filter(is_permitted)
        .collect_vec();
    let alarms = states.into_par_iter().flat_map_iter(|state| {
        let job = state.job(0);
        let failing = pairs.iter().filter(|(entry, profile)| !is_large(&job) && fails_job(entry, &job, *profile));
        failing.map(|&(entry, profile)| (entry, profile, state.clone())).collect_vec()
    });
    alarms
        .collect::<Vec<_>>()
        .into_iter()
        .unique_by(|(entry, profile, state)| (&entry.name, *profile, state.id.format))
        .collect()
}

/// A line for each forbidden entry that `quick` does not catch under some profile and `SURVIVORS` does not list, or that
/// it lists and one of every `survivor_stride` jobs catches.
fn compare_with_survivors(survivor_stride: usize) -> Vec<String> {
    let check_entry = |entry: &'static ModelEntry| {
        // The job that catches an entry under one profile mostly does under the next.
        let mut start = 0;
        API_PROFILES.into_iter().filter_map(move |profile| {
            let lists_entry = |(_, profiles, names): &&(_, &[Profile], &[&str])| {
                profiles.contains(&profile) && names.contains(&entry.name.as_str())
            };
            let catches = |&index: &usize| fails_job(entry, &QUICK[index], profile);
            if let Some((rule, ..)) = SURVIVORS.iter().find(lists_entry) {
                let is_caught = (0..QUICK.len())
                    .step_by(survivor_stride)
                    .chain([start])
                    .any(|index| !is_large(&QUICK[index]) && catches(&index));
                return is_caught.then(|| format!("{entry:?} fails under {profile}, despite the rule `{rule}`"));
            }
            let catch = (start..QUICK.len()).chain(0..start).find(catches);
            start = catch.unwrap_or(start);
            catch.is_none().then(|| format!("{entry:?} survives under {profile}"))
        })
    };
    list_entries(Conformance::Forbidden).into_par_iter().flat_map_iter(check_entry).collect()
}

#[test]
fn quick_level_detects_every_entry_that_a_profile_forbids() {
    assert_eq!(compare_with_survivors(16), [""; 0]);
    for (rule, profiles, names) in SURVIVORS {
        let entries = names.join("+").parse::<Model>().unwrap().entries;
        assert!(
            !profiles.contains(&D3d12) && entries.iter().all(|entry| entry.conformance == Conformance::Forbidden),
            "{rule}"
        );
    }
}

#[test]
#[ignore = "takes minutes"]
fn surviving_mutants_pass_quick_level() {
    assert_eq!(compare_with_survivors(1), [""; 0]);
}

#[test]
fn quick_level_detects_legal_entries_that_another_profile_forbids() {
    for (name, profiles) in DIRECT3D_ONLY {
        let entry = name.parse::<Model>().unwrap().entries[0];
        assert!(profiles.iter().all(|&profile| QUICK.iter().any(|job| fails_job(entry, job, profile))), "{name}");
    }
}

#[test]
fn exact_profile_detects_every_legal_entry() {
    assert_eq!(find_survivors(Conformance::Legal, Profile::Exact), BTreeSet::new());
}

#[test]
fn equivalent_entries_give_the_reference_bits() {
    assert_eq!(
        find_survivors(Conformance::Equivalent, Profile::Exact).len(),
        list_entries(Conformance::Equivalent).len()
    );
}

#[test]
fn legal_entries_have_no_false_positives_on_a_sample() {
    let states = list_states(Level::Full);
    let stride = states.len() / 150;
    let alarms = find_false_alarms(states.into_iter().step_by(stride.max(1) | 1).collect(), &API_PROFILES);
    assert!(alarms.is_empty(), "{alarms:#?}");
}

#[test]
fn legal_entries_have_no_false_positives_on_any_feature_combination() {
    let states = list_states(Level::Quick).into_iter().filter(|state| !state.id.is_basic());
    let states = states.unique_by(|state| (state.id.features, state.id.sample_count > 1)).collect_vec();
    assert!(states.len() >= 20, "{} states", states.len());
    let alarms = find_false_alarms(states, &[D3d12]);
    assert!(alarms.is_empty(), "{alarms:#?}");
}

#[test]
#[ignore = "takes minutes"]
fn legal_entries_have_no_false_positives_at_full_level() {
    let alarms = find_false_alarms(list_states(Level::Full), &API_PROFILES);
    assert!(alarms.is_empty(), "{alarms:#?}");
}

const ALPHA_FACTOR_FAULTS: &str = ":ALPHA_FACTOR= :INV_ALPHA_FACTOR= alpha-factor-reads-color alpha-factor-unknown";
/// An unwritten second source is 0, so SRC1 in place of ZERO and INV_SRC1 in place of ONE need dual source to show.
const DUAL_SOURCE_FAULTS: &str = ":SRC1_ :INV_SRC1_ swap-source1- :ZERO=SRC1_ :ONE=INV_SRC1_ \
    _alpha:SRC_ALPHA_SAT=INV_SRC1_ no-source1-clamp source1-as-source source1-needs-color source1-needs-shared-state \
    source1-zero";
const SNORM_FAULTS: &str = "snorm-as-unsigned snorm-constant-doubled snorm-factor-clamped snorm-lowest-code snorm-nan";
const SEVERAL_TARGETS_FAULTS: &str = "equal-masks-one-target first-target-alpha first-target-channels \
    first-target-dest-alpha independent-always independent-ignored one-mask one-target-only";
/// Only Direct3D 9 has BOTH*, and *_COLOR factors on alpha.
const DIRECT3D_9_FAULTS: &str = ":BOTH _alpha:SRC_COLOR= _alpha:INV_SRC_COLOR= _alpha:DEST_COLOR= \
    _alpha:INV_DEST_COLOR= both-keeps-dest both-unknown color-in-alpha-dropped color-in-alpha-refused d3dcolor-swapped \
    equal-masks-one-target separate-alpha-always";

/// An optional capability of a real device.
struct OptionalCapability {
    name: String,
    is_needed_by: Box<dyn Fn(&Job) -> bool + Sync>,
    /// The faults that have no effect without the capability, in space-separated lists: substrings of generated names,
    /// and whole written names.
    exempt: &'static [&'static str],
}

fn list_optional_capabilities() -> Vec<OptionalCapability> {
    fn build_capability(
        name: &str,
        is_needed_by: impl Fn(&Job) -> bool + Sync + 'static,
        exempt: &'static [&str],
    ) -> OptionalCapability {
        OptionalCapability { name: name.into(), is_needed_by: Box::new(is_needed_by), exempt }
    }
    let needs_alpha_factor =
        |job: &Job| uses_factor(job, |factor| matches!(factor, Factor::AlphaFactor | Factor::InvAlphaFactor));
    let needs_dual_source = |job: &Job| job.draws.iter().any(|draw| draw.state.is_dual_source());
    let needs_independent_blend = |job: &Job| {
        job.draws.iter().any(|draw| !(0..job.targets.len()).map(|target| draw.state.entry(target)).all_equal())
    };
    let needs_f32 = |job: &Job| uses_format(job, |format| get_widest_bits(format) == 32);
    let needs_snorm = |job: &Job| uses_format(job, |format| format.clamp_range().is_some_and(|(least, _)| least < 0.0));
    let needs_norm16 = |job: &Job| uses_format(job, |format| format.is_fixed_point() && get_widest_bits(format) == 16);
    let needs_packed = |job: &Job| uses_format(job, |format| get_widest_bits(format) < 8);
    let mut capabilities = vec![
        build_capability("ALPHA_FACTOR", needs_alpha_factor, &[ALPHA_FACTOR_FAULTS]),
        build_capability("dual source", needs_dual_source, &[DUAL_SOURCE_FAULTS]),
        build_capability("independent blend", needs_independent_blend, &["independent-ignored one-mask"]),
        build_capability("more than 4 targets", |job| job.targets.len() > 4, &[]),
        build_capability("several targets", |job| job.targets.len() > 1, &[SEVERAL_TARGETS_FAULTS]),
        build_capability("Direct3D 9Ex", |job| job.api() == Api::D3d9Ex, &[]),
        build_capability(
            "Direct3D 9",
            |job| job.api().family() == blendcheck_oracle::ApiFamily::D3d9,
            &[DIRECT3D_9_FAULTS],
        ),
        // The `d3d12` runner on Windows 10.
        build_capability(
            "Direct3D 9 and ALPHA_FACTOR",
            move |job| job.api().family() == blendcheck_oracle::ApiFamily::D3d9 || needs_alpha_factor(job),
            &[DIRECT3D_9_FAULTS, ALPHA_FACTOR_FAULTS],
        ),
        build_capability("SNORM", needs_snorm, &[SNORM_FAULTS]),
        build_capability("f32", needs_f32, &["f16-on-f32 keep-f32-denormals rgba32f-unblended"]),
        build_capability("16-bit fixed point", needs_norm16, &["f16-on-16bit fixed-lerp-rounded fixed12-on-16bit"]),
        build_capability(
            "channels under 8 bits",
            needs_packed,
            &["packed-mask-clears rgb565-as-rgb8 shifted-565 tile-precision-kept"],
        ),
    ];
    // Every device renders to R8G8B8A8_UNORM.
    for missing in Format::BLENDABLE.into_iter().filter(|&format| format != Format::R8G8B8A8Unorm) {
        let exempt: &[&str] = match missing {
            Format::A8Unorm => &["a8-as-red a8-color-equation a8-colour-op a8-lerp-from-color a8-red-mask"],
            Format::B5G6R5Unorm => &["rgb565-as-rgb8"],
            Format::R16Unorm => &["fixed-lerp-rounded"],
            Format::R32G32B32A32Float => &["rgba32f-unblended"],
            Format::R11G11B10Float => &["f11-nan-lost flush-f11-denormals"],
            _ => &[],
        };
        capabilities.push(build_capability(
            &missing.to_string(),
            move |job| uses_format(job, |format| format == missing),
            exempt,
        ));
    }
    capabilities
}

fn get_widest_bits(format: Format) -> u32 {
    format.iter_stored_channels().map(|(_, channel)| channel.encoding.bit_count()).max().unwrap()
}

fn uses_factor(job: &Job, is_match: impl Fn(Factor) -> bool) -> bool {
    let entries = job.draws.iter().flat_map(|draw| (0..job.targets.len()).map(|target| draw.state.entry(target)));
    entries.filter(|entry| entry.enable).any(|entry| Slot::ALL.into_iter().any(|slot| is_match(entry.get_factor(slot))))
}

fn uses_format(job: &Job, is_match: impl Fn(Format) -> bool) -> bool {
    let mut uses = job.draws.iter().cartesian_product(job.iter_formats().enumerate());
    uses.any(|(draw, (target, format))| is_match(draw.state.resolve_target(target, format).format))
}

/// The indices of the capabilities without which no basic job of `quick` catches `entry`.
fn find_required_capabilities(
    entry: &'static ModelEntry,
    needs: &[BTreeSet<usize>],
    capability_count: usize,
) -> BTreeSet<usize> {
    let mut required: BTreeSet<usize> = (0..capability_count).collect();
    for (job, needed) in QUICK.iter().zip(needs) {
        // A job that needs all remaining capabilities cannot shorten the list.
        if !required.is_subset(needed) && fails_job(entry, job, D3d12) {
            required = &required & needed;
        }
    }
    required
}

#[test]
fn quick_level_detects_every_forbidden_entry_without_any_one_capability() {
    let capabilities = list_optional_capabilities();
    let list_needs = |job| capabilities.iter().positions(|capability| (capability.is_needed_by)(job)).collect();
    let needs: Vec<BTreeSet<usize>> = QUICK.iter().take_while(|job| job.is_basic()).map(list_needs).collect();
    // The other entries need an optional feature in any case.
    let is_caught_by_basic_job =
        |entry: &&'static ModelEntry| QUICK[..needs.len()].iter().any(|job| fails_job(entry, job, D3d12));
    let forbidden: Vec<_> =
        list_entries(Conformance::Forbidden).into_par_iter().filter(is_caught_by_basic_job).collect();
    assert!(forbidden.len() >= 1962, "basic jobs catch {} entries", forbidden.len());
    let required: Vec<_> =
        forbidden.par_iter().map(|entry| find_required_capabilities(entry, &needs, capabilities.len())).collect();

    let differences = capabilities.iter().enumerate().filter_map(|(index, capability)| {
        let survivors = forbidden.iter().zip(&required).filter(|(_, required)| required.contains(&index));
        let survivors = survivors.map(|(entry, _)| entry.name.as_str()).collect();
        let is_exempt = |entry: &&&ModelEntry| {
            let matches = |text: &str| {
                if entry.category == Category::Generated { entry.name.contains(text) } else { entry.name == text }
            };
            capability.exempt.iter().flat_map(|list| list.split(' ')).any(matches)
        };
        let expected = forbidden.iter().filter(is_exempt).map(|entry| entry.name.as_str()).collect();
        describe_difference(&capability.name, &survivors, &expected)
    });
    let report = differences.collect_vec().join("\n");
    assert!(report.is_empty(), "{report}");
}

/// For each hardware model, the profiles that it fails under, each with the entries that the profile forbids.
const HARDWARE_DEVIATIONS: &[(&str, &[Profile], &[&str])] = &[
    ("nvidia", &[D3d12], &["zero-beats-nan"]),
    ("intel", &[Vulkan, OpenGl], &["float-range-clamped"]),
    ("mali-shader", &[D3d12], &["snorm-factor-clamped", "float-store-nearest"]),
    ("mali-shader", &[D3d9], &["snorm-factor-clamped"]),
    ("apple", &[D3d12], &["snorm-factor-clamped", "float-store-nearest", "tile-precision-kept"]),
    ("apple", &[D3d9], &["snorm-factor-clamped", "tile-precision-kept"]),
];

/// Asserts that each hardware model passes `states` under each profile, once the listed deviations are removed.
fn assert_hardware_passes(states: &[State]) {
    let mut blenders = Vec::new();
    for hardware in &HARDWARE_MODELS {
        let list_entries_without_deviations = |profile: &Profile| {
            let rows = HARDWARE_DEVIATIONS.iter().filter(|row| row.0 == hardware.name && row.1.contains(profile));
            let deviations = rows.flat_map(|row| row.2).collect_vec();
            hardware.entries.iter().filter(|name| !deviations.contains(name)).join("+")
        };
        let profiles_by_model = API_PROFILES.into_iter().into_group_map_by(list_entries_without_deviations);
        blenders
            .extend(profiles_by_model.into_iter().map(|(name, profiles)| (name.parse::<Model>().unwrap(), profiles)));
    }
    let list_failures = |state: &State| {
        let job = state.job(0);
        let mut failures = Vec::new();
        for (model, profiles) in blenders.iter().filter(|_| !is_large(&job)) {
            let outputs = model.blend(&job);
            let failing = profiles
                .iter()
                .filter(|&&profile| !judge_outputs(&job, profile.into(), &outputs).wrong_channels.is_empty());
            failures.extend(failing.map(|profile| (format!("{model} under {profile}"), state.id.to_string())));
        }
        failures
    };
    let failures: Vec<_> = states.par_iter().flat_map_iter(list_failures).collect();
    assert!(failures.is_empty(), "{:#?}", failures.iter().unique_by(|failure| &failure.0).collect_vec());
}

#[test]
fn hardware_models_pass_sample_except_for_known_deviations() {
    let states = list_states(Level::Full);
    let (single, layered): (Vec<_>, Vec<_>) = states.into_iter().partition(|state| state.id.draws == 1);
    assert_hardware_passes(&single.into_iter().step_by(101).chain(layered.into_iter().step_by(17)).collect_vec());
}

#[test]
#[ignore = "takes minutes"]
fn hardware_models_pass_full_level_except_for_known_deviations() {
    assert_hardware_passes(&list_states(Level::Full));
}

#[test]
fn each_hardware_deviation_is_part_of_its_model_and_fails() {
    for (name, profiles, deviations) in HARDWARE_DEVIATIONS {
        let entries = name.parse::<Model>().unwrap().entries;
        for (deviation, &profile) in deviations.iter().cartesian_product(*profiles) {
            let entry = entries.iter().find(|entry| entry.name == *deviation).expect(deviation);
            assert!(QUICK.iter().any(|job| fails_job(entry, job, profile)), "{deviation} under {profile}");
        }
    }
}

#[test]
fn each_category_of_blend_fault_has_a_public_source() {
    const WITHOUT_SOURCE: [Category; 4] =
        [Category::Multisampling, Category::Integer, Category::Clear, Category::Surface];
    let written =
        get_catalogue().iter().filter(|entry| !matches!(entry.category, Category::Generated | Category::Permitted));
    let (sourced, others): (Vec<_>, Vec<_>) = written.partition(|entry| entry.source.is_some());
    assert!(sourced.len() >= 40);
    assert!(others.iter().all(|entry| WITHOUT_SOURCE.contains(&entry.category)
        || sourced.iter().any(|other| other.category == entry.category)));
}

#[test]
fn lookup_by_name_returns_matching_entry() {
    assert!(get_catalogue().iter().map(|entry| entry.name.replace(['-', '_'], "").to_lowercase()).all_unique());
    get_catalogue().par_iter().for_each(|entry| {
        assert_eq!(entry.name.to_uppercase().parse::<Model>().unwrap().entries, [entry]);
    });
    assert_eq!("Logic_Op:D3D12_LOGIC_OP_XOR=or".parse::<Model>().unwrap().to_string(), "logic_op:XOR=OR");
    assert!("div265".parse::<Model>().unwrap_err().help.contains("div256"));
}
