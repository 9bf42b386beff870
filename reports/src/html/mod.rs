//! Writes index.html, a single self-contained page.
//!
//! Templates render the overview. The script builds the matrix, the state list and the state view from two kinds of
//! compressed data: one [`Index`], and chunks of [pictures](picture) that it decompresses when a state is opened.

mod assets;
mod compression;
mod index;
mod layer;
mod listing;
mod picture;
mod picture_set;
mod pixel_map;
mod planes;
mod probe_view;
mod restore;
mod restored_state;
mod state_pictures;
mod view;

use std::io::{self, BufWriter, Write};

use askama::Template;
use itertools::Itertools;

use self::index::Index;
use self::layer::Layer;
use self::listing::Listing;
use self::picture_set::PictureSet;
use self::probe_view::ProbeView;
use self::restore::StateRestorer;
use self::view::Headline;
use crate::formatting::{abbreviate_count, format_thousands, pluralize_count};
use crate::{Comparison, JobLookup, NoJobLookup, Pass, PassComparison, Results, Scope};

/// Pictures are added until the page has this size.
const MAX_PAGE_BYTES: usize = 9_000_000;

/// A pass, with the label that identifies it on the page.
struct PassView<'a> {
    label: String,
    pass: &'a Pass,
    scope: &'a Scope,
}

/// A comparison of two of the page's passes.
struct ComparisonView<'a> {
    label: String,
    comparison: &'a PassComparison,
    /// The indices in [`Page::passes`] of the first and the second run's pass.
    pass_indices: [usize; 2],
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    /// Each run's label and scope. The label is empty unless the page is a comparison.
    scopes: Vec<(&'static str, &'a Scope)>,
    headline: Headline,
    is_partial: bool,
    /// The error messages of runners that have no pass.
    errors: Vec<&'a String>,
    comparison: Option<&'a Comparison>,
    passes: Vec<PassView<'a>>,
    comparisons: Vec<ComparisonView<'a>>,
    /// One layer per pass, followed by one per comparison.
    layers: Vec<Layer>,
    probe: Option<ProbeView<'a>>,
    /// The number of listed states, if the page does not list all of them.
    listed_state_count: Option<u64>,
    compressed_index: String,
    pictures: PictureSet,
}

/// Writes index.html, with pictures of only the states in [`Pass::samples`]. The page stays under 10 MB.
pub fn write_html(results: &Results, out: impl Write) -> io::Result<()> {
    write_html_with_jobs(results, &NoJobLookup, out)
}

/// Like [`write_html`], but also shows the states in [`Pass::output_deltas`], whose jobs it regenerates with `jobs`.
pub fn write_html_with_jobs(results: &Results, jobs: &dyn JobLookup, out: impl Write) -> io::Result<()> {
    let passes = results.passes.iter().map(|pass| PassView { label: pass.runner.clone(), pass, scope: &results.scope });
    Page::new(&[("", results)], passes.collect(), None, Vec::new(), jobs)?.write_html(out)
}

/// Writes the page for `comparison`, which [`compare_results`](crate::compare_results) made from `before` and `after`.
pub fn write_comparison_html(
    comparison: &Comparison,
    before: &Results,
    after: &Results,
    jobs: &dyn JobLookup,
    out: impl Write,
) -> io::Result<()> {
    let (mut passes, mut comparisons) = (Vec::new(), Vec::new());
    for pair in &comparison.passes {
        let (first, second) = (&before.passes[pair.before_index], &after.passes[pair.after_index]);
        let label = [&first.runner, &second.runner].into_iter().dedup().join(" → ");
        comparisons.push(ComparisonView { label, comparison: pair, pass_indices: [passes.len(), passes.len() + 1] });
        passes.push(PassView { label: format!("before: {}", first.runner), pass: first, scope: &before.scope });
        passes.push(PassView { label: format!("after: {}", second.runner), pass: second, scope: &after.scope });
    }
    Page::new(&[("Before", before), ("After", after)], passes, Some(comparison), comparisons, jobs)?.write_html(out)
}

impl<'a> Page<'a> {
    fn new(
        runs: &[(&'static str, &'a Results)],
        passes: Vec<PassView<'a>>,
        comparison: Option<&'a Comparison>,
        comparisons: Vec<ComparisonView<'a>>,
        jobs: &dyn JobLookup,
    ) -> io::Result<Self> {
        let listing = Listing::new(&passes, &comparisons)?;
        let restorer = StateRestorer::new(&passes, &listing, jobs);
        let layers = layer::build_layers(&passes, &comparisons, &listing, &restorer)?;
        let index = serde_json::to_vec(&Index::new(&passes, &layers, &listing))?;
        let page = Self {
            scopes: runs.iter().map(|(label, results)| (*label, &results.scope)).collect(),
            headline: comparison.map_or_else(|| Headline::from_results(runs[0].1), Headline::from_comparison),
            is_partial: runs.iter().any(|(_, results)| results.partial),
            errors: runs.iter().flat_map(|(_, results)| &results.errors).collect(),
            probe: ProbeView::new(&passes),
            listed_state_count: (!listing.is_complete).then_some(listing.states.len() as u64),
            compressed_index: compression::compress_to_base64(&index),
            pictures: PictureSet::default(),
            comparison,
            passes,
            comparisons,
            layers,
        };
        let byte_budget = MAX_PAGE_BYTES.saturating_sub(page.render().map_err(io::Error::other)?.len());
        Ok(Self { pictures: PictureSet::new(&listing, &restorer, byte_budget)?, ..page })
    }

    fn write_html(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        self.write_into(&mut out)?;
        out.flush()
    }
}
