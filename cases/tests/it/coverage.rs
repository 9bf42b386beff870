//! Checks each level's documented coverage against the expanded cases.

use std::collections::HashSet;

use blendcheck_cases::{Group, Suite};
use blendcheck_oracle::{
    Api, ApiFamily, BlendOp, Equation, Factor, Features, Format, Job, Level, LogicOp, Operand, Slot, StateId,
    TargetBlend, WriteMask,
};
use itertools::{Itertools, iproduct};

use crate::list_valid_states;

const MAIN_FORMATS: [[Format; 3]; 2] = [
    [Format::B8G8R8A8Unorm, Format::R16G16B16A16Float, Format::R32G32B32A32Float],
    [Format::R8G8B8A8Unorm, Format::R16G16B16A16Float, Format::R32G32B32A32Float],
];

/// The single-draw, single-target states of `level` that enable blending, write all channels and have a defined result.
fn list_blends(level: Level) -> Vec<(Api, Format, TargetBlend)> {
    let simple = |id: &StateId| id.is_basic() && id.targets == 1 && id.draws == 1 && id.blend.enable;
    let ids = list_valid_states(&Suite::embedded(), level).into_iter().map(|state| state.id).filter(simple);
    let blends = ids.map(|id| (id.api, id.format, id.effective_blend()));
    let is_defined = |blend: &TargetBlend| {
        !blend.reads_operand(Operand::Source1) || blend.color.op.uses_factors() && blend.alpha.op.uses_factors()
    };
    blends.filter(|(.., blend)| blend.write_mask == WriteMask::RGBA && is_defined(blend)).collect()
}

/// The factors with a defined meaning in `slot`.
fn iter_defined_factors(api: Api, slot: Slot) -> impl Iterator<Item = Factor> + Clone {
    Factor::ALL.into_iter().filter(move |factor| {
        let has_undefined_alpha =
            !api.rules().defines_source1_alpha && slot.is_alpha() && factor.reads_operand(Operand::Source1);
        factor.validate(api, slot).is_ok()
            && (factor.expand_both_factor().is_none() || slot == Slot::Src)
            && !has_undefined_alpha
    })
}

fn iter_defined_equations(api: Api, [src, dest]: [Slot; 2]) -> impl Iterator<Item = Equation> {
    let all = iproduct!(iter_defined_factors(api, src), iter_defined_factors(api, dest), BlendOp::ALL)
        .map(|(s, d, op)| Equation::new(s, d, op));
    all.filter(move |equation| match equation.reads_operand(Operand::Source1) {
        true => equation.op.uses_factors() && equation.src.expand_both_factor().is_none(),
        false => api != Api::D3d9Ex,
    })
}

/// Each slot and factor of `blend` whose op uses the factors.
fn iter_used_factors(blend: TargetBlend) -> impl Iterator<Item = (Slot, Factor)> {
    let is_used = move |slot: &Slot| if slot.is_alpha() { blend.alpha.op } else { blend.color.op }.uses_factors();
    Slot::ALL.into_iter().filter(is_used).map(move |slot| (slot, blend.get_factor(slot)))
}

fn iter_slot_factors(api: Api) -> impl Iterator<Item = (Slot, Factor)> + Clone {
    let all =
        Slot::ALL.into_iter().flat_map(move |slot| iter_defined_factors(api, slot).map(move |factor| (slot, factor)));
    all.filter(move |(_, factor)| api != Api::D3d9Ex || factor.reads_operand(Operand::Source1))
}

#[track_caller]
fn assert_covers<T: Eq + std::hash::Hash + std::fmt::Debug>(
    actual: impl Iterator<Item = T>,
    expected: impl Iterator<Item = T>,
) {
    let (actual, expected): (HashSet<T>, Vec<T>) = (actual.collect(), expected.collect());
    let missing = expected.iter().filter(|item| !actual.contains(item)).collect_vec();
    assert!(!expected.is_empty() && missing.is_empty(), "{} missing, such as {:?}", missing.len(), missing.first());
}

#[test]
fn quick_covers_every_factor_op_format_mask_and_job_shape() {
    let blends = list_blends(Level::Quick);
    assert_covers(
        blends.iter().flat_map(|&(api, _, blend)| iter_used_factors(blend).map(move |used| (api, used))),
        Api::ALL.into_iter().flat_map(|api| iter_slot_factors(api).map(move |used| (api, used))),
    );
    assert_covers(
        blends.iter().flat_map(|&(api, _, blend)| [(api, false, blend.color.op), (api, true, blend.alpha.op)]),
        iproduct!([Api::D3d9, Api::D3d12], [false, true], BlendOp::ALL),
    );
    assert_covers(blends.iter().map(|&(_, format, _)| format), Format::BLENDABLE.into_iter());

    let ids = list_valid_states(&Suite::embedded(), Level::Quick).into_iter().map(|state| state.id).collect_vec();
    assert_covers(
        ids.iter().map(|id| (id.blend.enable, id.blend.write_mask)),
        iproduct!([false, true], WriteMask::iter_all().collect_vec()),
    );
    assert_covers(ids.iter().map(|id| (id.api, id.targets)), [(Api::D3d9, 4), (Api::D3d12, 8)].into_iter());
    assert_covers(ids.iter().map(|id| (id.api, id.draws)), iproduct!([Api::D3d9, Api::D3d12], [3, 16]));
}

#[test]
fn full_level_covers_every_equation_on_unorm8_f16_and_f32() {
    let blends = list_blends(Level::Full);
    for (api, alpha) in iproduct!(Api::ALL, [false, true]).filter(|&pair| pair != (Api::D3d9Ex, true)) {
        let actual = blends.iter().filter(|(blend_api, ..)| *blend_api == api);
        let slots = if alpha { [Slot::SrcAlpha, Slot::DestAlpha] } else { [Slot::Src, Slot::Dest] };
        assert_covers(
            actual.map(|&(_, format, blend)| (if alpha { blend.alpha } else { blend.color }, format)),
            iproduct!(iter_defined_equations(api, slots), MAIN_FORMATS[usize::from(api.family() == ApiFamily::Dxgi)]),
        );
    }
}

#[test]
fn full_level_covers_every_factor_and_op_on_every_format() {
    let blends = list_blends(Level::Full);
    let formats = |api| Format::BLENDABLE.into_iter().filter(move |format| format.exists_in(api));
    assert_covers(
        blends.iter().flat_map(|&(api, format, blend)| iter_used_factors(blend).map(move |used| (api, format, used))),
        Api::ALL.into_iter().flat_map(|api| iproduct!([api], formats(api), iter_slot_factors(api))),
    );
    assert_covers(
        blends.iter().flat_map(|&(api, format, b)| [(api, format, 0, b.color.op), (api, format, 1, b.alpha.op)]),
        [Api::D3d9, Api::D3d12].into_iter().flat_map(|api| iproduct!([api], formats(api), 0..2, BlendOp::ALL)),
    );
}

#[test]
fn exhaustive_level_covers_every_pair_of_direct3d_12_equations() {
    let groups = Suite::embedded().groups(Level::Exhaustive);
    let pairs = groups.iter().filter(|group| &**group.case() == "equation-pairs" && group.api() == Api::D3d12);
    let blends = pairs.flat_map(Group::states).filter(|state| state.invalid.is_none()).map(|state| state.id.blend);
    assert_eq!(blends.unique().count(), (19 * 19 * 5) * (13 * 13 * 5));
}

#[test]
fn names_are_unique_and_jobs_are_valid() {
    let states = list_valid_states(&Suite::embedded(), Level::Full);
    assert!(states.iter().map(|state| state.id.to_string()).all_unique());
    for state in states {
        let job = state.job(0);
        assert_eq!((job.check_shape(), job.check_states()), (Ok(()), Ok(())), "{state:?}");
        assert!(job.pixels() >= 1024, "{state:?}");
        assert_eq!(
            (state.id.features, state.id.sample_count.into()),
            (job.list_features(), job.sample_count()),
            "{state:?}"
        );
        assert_eq!(state.id.to_string().parse(), Ok(state.id));
    }
}

#[test]
fn quick_covers_every_feature_sample_count_logic_op_and_integer_format() {
    let ids = list_valid_states(&Suite::embedded(), Level::Quick).into_iter().map(|state| state.id).collect_vec();
    assert_covers(ids.iter().flat_map(|id| id.features), Features::all().iter());
    assert_covers(
        ids.iter().map(|id| (id.api, id.sample_count)),
        iproduct!([Api::D3d9, Api::D3d12], Job::SAMPLE_COUNTS),
    );
    assert_covers(ids.iter().filter_map(|id| id.blend.logic_op), LogicOp::ALL.into_iter());
    assert_covers(ids.iter().map(|id| id.format), Format::INTEGER.into_iter());
}

/// A runner is sent an invalid state only if Direct3D 12 must refuse it.
#[test]
fn embedded_invalid_states_must_be_refused() {
    for state in Suite::embedded().groups(Level::Full).iter().flat_map(Group::states) {
        assert!(state.invalid.is_none_or(|invalid| invalid.must_be_refused()), "{state:?}: {:?}", state.invalid);
        if state.id.case.starts_with("invalid-") {
            let job = state.job(0);
            assert_eq!((job.check_shape(), job.check_states().err()), (Ok(()), state.invalid), "{state:?}");
            assert!(state.invalid.is_some(), "{state:?}");
        }
    }
}
