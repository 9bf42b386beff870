//! View models for the templates: the headline, the findings, the counts and the histograms.

use blendcheck_oracle::{Format, Judgement};
use itertools::Itertools;

use super::layer::ClassCounts;
use super::{ComparisonView, Page, PassView};
use crate::formatting::{format_percentage, format_thousands, get_distance_unit, pluralize_count};
use crate::{Comparison, ErrorHistogram, Finding, Note, Pass, Results, RunOutcome, Summary};

/// The maximum number of findings, notes, baseline reasons or capabilities that the page shows for one pass.
pub(super) const MAX_ITEMS: usize = 100;
/// Findings after this many are collapsed.
pub(super) const EXPANDED_FINDING_COUNT: usize = 4;

/// The text of a verdict, and its CSS class.
pub(super) struct Headline {
    pub(super) class: &'static str,
    pub(super) text: String,
}

pub(super) struct FindingView<'a> {
    pub(super) finding: &'a Finding,
    pub(super) pass_index: usize,
    pub(super) finding_index: usize,
    pub(super) pass_label: &'a str,
    pub(super) rerun_command: String,
    pub(super) picture_count: u64,
}

pub(super) struct HistogramView {
    pub(super) format: Format,
    pub(super) unit: &'static str,
    pub(super) exact_percentage: String,
    pub(super) bars: Vec<HistogramBar>,
}

pub(super) struct HistogramBar {
    pub(super) label: String,
    pub(super) count: u64,
    /// On a logarithmic scale, so that rare large errors are visible.
    pub(super) height_percent: u32,
}

impl Page<'_> {
    /// Lists the findings of all passes: new before known, and then by index within their pass.
    pub(super) fn list_findings(&self) -> Vec<FindingView<'_>> {
        let mut views = Vec::new();
        for (pass_index, PassView { label, pass, .. }) in self.passes.iter().enumerate() {
            views.extend(pass.findings.iter().take(MAX_ITEMS).enumerate().map(|(finding_index, finding)| {
                FindingView {
                    finding,
                    pass_index,
                    finding_index,
                    pass_label: label,
                    rerun_command: pass.format_rerun_command(&finding.example),
                    picture_count: self.pictures.count_finding_states(pass_index, finding_index),
                }
            }));
        }
        views.sort_by_key(|view| (view.finding.known.is_some(), view.finding_index));
        views
    }

    pub(super) fn has_failures(&self) -> bool {
        self.passes.iter().any(|PassView { pass, .. }| pass.summary.new_failures + pass.summary.known_failures > 0)
    }

    /// Whether the page has a probe table and no states.
    pub(super) fn is_probe_only(&self) -> bool {
        self.probe.is_some() && self.passes.iter().all(|view| view.pass.states.is_empty())
    }

    /// Lists each format that has any state, with its counts in each pass.
    pub(super) fn list_format_rows(&self) -> Vec<(Format, Vec<Option<&ClassCounts>>)> {
        let pass_layers = &self.layers[..self.passes.len()];
        let list_counts = |format| pass_layers.iter().map(|layer| layer.format_counts.get(&format)).collect_vec();
        let rows = Format::ALL.into_iter().map(|format| (format, list_counts(format)));
        rows.filter(|(_, counts)| counts.iter().any(Option::is_some)).collect()
    }
}

impl Headline {
    pub(super) fn from_results(results: &Results) -> Self {
        Self { class: get_outcome_class(results.outcome()), text: results.describe_outcome() }
    }

    pub(super) fn from_comparison(comparison: &Comparison) -> Self {
        let changed_count: u64 = comparison.passes.iter().map(|pass| pass.changed_count()).sum();
        if changed_count > 0 {
            Self { class: "changed", text: format!("{} changed", pluralize_count(changed_count, "state")) }
        } else if comparison.has_changes() {
            Self { class: "changed", text: "The shared states are the same, but the runs cover different ones".into() }
        } else {
            Self { class: "exact", text: "No state changed".into() }
        }
    }
}

const fn get_outcome_class(outcome: RunOutcome) -> &'static str {
    match outcome {
        RunOutcome::Failed | RunOutcome::Error => "failing",
        RunOutcome::Partial | RunOutcome::NothingJudged | RunOutcome::Measured | RunOutcome::EmptyShard => "unjudged",
        RunOutcome::KnownFailures => "known",
        RunOutcome::Passed => "exact",
    }
}

impl ComparisonView<'_> {
    /// Lists the counts of the states that both passes have, each as label, CSS class, list filter and count.
    pub(super) fn list_state_counts(&self) -> [(&'static str, &'static str, &'static str, u64); 4] {
        let comparison = self.comparison;
        [
            ("same", "same", "same", comparison.unchanged_count),
            ("changed", "changed", "changed", comparison.changed_count()),
            ("now failing", "failing", "now-failing", comparison.regression_count),
            ("now right", "exact", "now-right", comparison.fixed_count),
        ]
    }
}

impl PassView<'_> {
    pub(super) fn build_headline(&self) -> Headline {
        let verdict = self.pass.verdict();
        Headline { class: get_outcome_class(verdict.into()), text: verdict.label().into() }
    }

    /// Lists the channel counts by verdict, each as label, CSS class and count.
    pub(super) fn list_channel_counts(&self) -> [(&'static str, &'static str, u64); 4] {
        let Summary { channels, new_failures, .. } = self.pass.summary;
        [
            ("exact", "exact", channels.exact),
            ("permitted", "permitted", channels.permitted),
            ("wrong", if new_failures > 0 { "failing" } else { "known" }, channels.wrong),
            ("unjudged", "unjudged", channels.unjudged),
        ]
    }

    /// Lists the non-zero state counts as text, each with the list filter that selects those states, if there is one.
    pub(super) fn list_state_counts(&self) -> Vec<(String, Option<&'static str>)> {
        let summary = self.pass.summary;
        let label_count = |count, label| (count, format!("{} {label}", format_thousands(count)), Some(label));
        let counts = [
            (summary.new_failures, pluralize_count(summary.new_failures, "new failure"), Some("failing")),
            (summary.known_failures, pluralize_count(summary.known_failures, "known failure"), Some("known")),
            label_count(summary.crashed, "crashed"),
            label_count(summary.declined, "declined"),
            label_count(summary.refused, "refused"),
            label_count(summary.flaky, "flaky"),
            label_count(summary.emulated, "emulated"),
            (summary.left_out, pluralize_count(summary.left_out, "invalid combination") + " left out", None),
        ];
        counts.into_iter().filter(|(count, ..)| *count > 0).map(|(_, text, filter)| (text, filter)).collect()
    }

    /// Lists the notes, with those that fail the pass first.
    pub(super) fn list_notes(&self) -> Vec<&Note> {
        self.pass.notes.iter().sorted_by_key(|note| !note.fails).take(MAX_ITEMS).collect()
    }

    /// Whether the pass has more than [`MAX_ITEMS`] findings, notes, baseline reasons or missing capabilities.
    pub(super) fn exceeds_item_limit(&self) -> bool {
        let Pass { findings, notes, known, unsupported, .. } = self.pass;
        [findings.len(), notes.len(), known.len(), unsupported.len()].into_iter().any(|count| count > MAX_ITEMS)
    }

    pub(super) fn list_histograms(&self) -> Vec<HistogramView> {
        let nonempty = self.pass.errors.iter().filter(|(_, counts)| counts.iter().any(|&count| count > 0));
        nonempty.map(|(format, counts)| HistogramView::new(*format, counts)).collect()
    }

    pub(super) fn format_exact_percentage(&self) -> String {
        format_percentage(self.pass.summary.channels.exact, self.pass.summary.channels.count_judged())
    }
}

impl HistogramView {
    fn new(format: Format, counts: &ErrorHistogram) -> Self {
        let total: u64 = counts.iter().sum();
        let bars = counts.iter().enumerate().map(|(bucket_index, &count)| HistogramBar {
            label: format_bucket_label(bucket_index),
            count,
            height_percent: (100.0 * (count as f64).ln_1p() / (total as f64).ln_1p()).ceil() as u32,
        });
        Self {
            format,
            unit: format
                .iter_stored_channels()
                .next()
                .map_or("code", |(_, channel)| get_distance_unit(channel.encoding)),
            exact_percentage: format_percentage(counts[0], total),
            bars: bars.collect(),
        }
    }
}

fn format_bucket_label(bucket_index: usize) -> String {
    let limits = Judgement::ERROR_BUCKETS;
    match limits[bucket_index] {
        u32::MAX => "more".into(),
        limit if bucket_index == 0 || limits[bucket_index - 1] + 1 == limit => limit.to_string(),
        limit => format!("≤{limit}"),
    }
}
