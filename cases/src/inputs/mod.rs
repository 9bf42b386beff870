//! Builds a job's pixels: the case's listed pixels, followed by the generated ones.

mod coverage;
mod destination;
mod distinct;
mod edges;
mod flat;
mod integer;
mod layout;
mod listed;
mod pool;
mod random;
mod sweep;
mod target_builder;

use blendcheck_oracle::{Draw, Job, Target};

use self::destination::{DestinationRules, find_clear_codes};
pub(crate) use self::layout::Layout;
pub(crate) use self::listed::{Color, Colors, Pixel, select_sample_item};
use self::target_builder::{TargetBuilder, pad_by_repeating};
use crate::axis::{Key, Value};
use crate::case_config::AxisSelection;
use crate::number::{pack_d3dcolor, unpack_d3dcolor};
use crate::outline::JobOutline;
use crate::rng::Rng;

/// The width and height of a generated job.
const SIDE_LENGTH: usize = 32;
const GENERATED_PIXEL_COUNT: usize = SIDE_LENGTH * SIDE_LENGTH;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Generator {
    Distinct,
    Edges,
    Random,
    EveryDestination,
    EveryUnorm8,
    Flat,
    NearFlat,
}

impl Generator {
    pub(crate) const ALL: [Self; 7] = [
        Self::Distinct,
        Self::Edges,
        Self::Random,
        Self::EveryDestination,
        Self::EveryUnorm8,
        Self::Flat,
        Self::NearFlat,
    ];
    /// The generators of a case without `inputs`.
    pub(crate) const DEFAULT: [Self; 3] = [Self::Distinct, Self::Edges, Self::Random];

    pub(crate) const fn name(self) -> &'static str {
        ["distinct", "edges", "random", "every-destination", "every-unorm8", "flat", "near-flat"][self as usize]
    }

    /// Whether it enumerates values, in which case it cannot be combined with other generators.
    pub(crate) const fn is_sweep(self) -> bool {
        matches!(self, Self::EveryDestination | Self::EveryUnorm8)
    }

    const fn is_flat(self) -> bool {
        matches!(self, Self::Flat | Self::NearFlat)
    }

    /// The generator's relative weight in the division of a job's pixels.
    const fn pixel_weight(self) -> usize {
        match self {
            Self::Edges => 5,
            Self::Random => 2,
            _ => 1,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Inputs {
    pub(crate) listed: Vec<Pixel>,
    pub(crate) generators: Vec<Generator>,
    pub(crate) tile_width: Option<usize>,
}

impl Inputs {
    /// The number of states that each combination is split into.
    pub(crate) fn part_count(&self) -> u32 {
        if self.generators == [Generator::EveryUnorm8] { sweep::UNORM8_PART_COUNT } else { 1 }
    }

    fn generated_pixel_count(&self) -> usize {
        self.generators
            .first()
            .map_or(0, |first| if first.is_sweep() { sweep::PIXEL_COUNT } else { GENERATED_PIXEL_COUNT })
    }

    /// The number of pixels that a tile must hold. Generators other than sweeps adapt to the space that remains.
    pub(crate) fn count_required_pixels(&self) -> usize {
        let is_sweep = self.generators.iter().any(|generator| generator.is_sweep());
        self.listed.len() + if is_sweep { sweep::PIXEL_COUNT } else { 0 }
    }

    pub(crate) fn build_job(
        &self,
        selection: &AxisSelection<'_, impl Fn(usize) -> Value>,
        part: u32,
        mut rng: Rng,
    ) -> Job {
        let (config, layout) = (selection.config, self.select_layout(selection));
        let pixel_count = layout.count_tile_pixels();
        let mut constant = if self.generators.is_empty() { [1.0; 4] } else { distinct::generate_constant(&mut rng) };
        if config.api.rules().has_d3dcolor_constant {
            constant = unpack_d3dcolor(pack_d3dcolor(constant));
        }
        let JobOutline { mut draws, table_indices, .. } = selection.build_outline(layout, constant);
        let mut targets = Vec::new();
        for (index, format) in selection.iter_formats().enumerate() {
            let mut builder = TargetBuilder::new(&draws, index, config.target_count, format, pixel_count);
            listed::append_sources(&mut builder, &self.listed, index, config.target_count);
            self.append_generated_pixels(&mut builder, pixel_count - self.listed.len(), part, &mut rng);
            let generated_bytes = builder.finish(&mut draws, pixel_count);
            let rules = DestinationRules {
                format,
                sample_count: draws[0].state.sample_count.into(),
                has_distinct_samples: !self.generators.iter().any(|generator| generator.is_flat()),
                clear_codes: find_clear_codes(&draws[0], index, format),
            };
            let mut bytes = Vec::new();
            for (sample, generated) in rules.derive_images(generated_bytes, &mut rng).into_iter().enumerate() {
                let listed = listed::build_destination(&rules, &self.listed, index, config.target_count, sample);
                bytes.extend(pad_by_repeating([listed, generated].concat(), pixel_count * format.bytes_per_pixel()));
            }
            targets.push(Target { format, bytes });
        }
        let (clears, primitives): (Vec<_>, Vec<_>) =
            draws.iter_mut().zip(table_indices).partition(|(draw, _)| draw.is_clear());
        for (Draw { sources, .. }, _) in clears {
            sources.iter_mut().for_each(|source| source.resize(pixel_count, source[0]));
        }
        for (primitive, (draw, table)) in primitives.into_iter().enumerate() {
            let coverage_value = selection.get_effective_value(Key::ShaderCoverage, table, 0);
            self.fill_coverage(draw, primitive, coverage_value, layout, &mut rng);
        }
        let [width, height] = layout.tile_size.map(|side| side as u32);
        Job { width, height, targets, draws }
    }

    fn append_generated_pixels(&self, builder: &mut TargetBuilder, max_count: usize, part: u32, rng: &mut Rng) {
        let mut remaining_pixels = GENERATED_PIXEL_COUNT.min(max_count);
        let mut remaining_weight: usize = self.generators.iter().map(|generator| generator.pixel_weight()).sum();
        for generator in &self.generators {
            let count = remaining_pixels * generator.pixel_weight() / remaining_weight;
            remaining_pixels -= count;
            remaining_weight -= generator.pixel_weight();
            let is_integer = builder.format.is_integer();
            match generator {
                Generator::Distinct | Generator::Random if is_integer => {
                    integer::append_random_pixels(builder, count, rng);
                }
                Generator::Edges if is_integer => integer::append_edge_pixels(builder, count, rng),
                Generator::Flat => flat::append_pixels(builder, count, false, rng),
                Generator::NearFlat => flat::append_pixels(builder, count, true, rng),
                Generator::Distinct => distinct::append_pixels(builder, count, rng),
                Generator::Edges => edges::append_pixels(builder, count, rng),
                Generator::Random => random::append_pixels(builder, count, rng),
                Generator::EveryDestination => sweep::append_every_destination(builder, rng),
                Generator::EveryUnorm8 => sweep::append_every_unorm8(builder, part, rng),
            }
        }
    }
}
