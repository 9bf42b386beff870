//! Chooses rows by name, and prints them as they are measured.

use crate::images::iter_simd_levels;

/// A peer, or a message that names the package to install.
pub(crate) type Installed<T> = Result<T, String>;

/// One comparison. Every figure is a rate, so more is better.
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) peer: String,
    pub(crate) peer_rate: f64,
    /// The minimum ratio of `rates[0]` to `peer_rate` that meets the target.
    pub(crate) target: Option<f64>,
    /// One rate for each of the section's columns.
    pub(crate) rates: Vec<f64>,
}

pub(crate) struct Report {
    filters: Vec<String>,
    /// The current section's heading, until its first row prints it.
    heading: Option<String>,
    row_count: usize,
    /// The reasons that selected rows were skipped.
    missing: Vec<String>,
}

impl Report {
    pub(crate) fn new(filters: impl Iterator<Item = String>) -> Self {
        Self {
            filters: filters.map(|filter| filter.to_lowercase()).collect(),
            heading: None,
            row_count: 0,
            missing: Vec::new(),
        }
    }

    pub(crate) fn is_row_selected(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.to_lowercase().contains(filter))
    }

    /// Returns the peer if it is installed, and otherwise records the reason for the end of the report.
    pub(crate) fn require_peer<'a, T>(&mut self, peer: &'a Installed<T>) -> Option<&'a T> {
        self.missing.extend(peer.as_ref().err().filter(|reason| !self.missing.contains(reason)).cloned());
        peer.as_ref().ok()
    }

    pub(crate) fn begin_section(&mut self, title: &str, columns: &[String]) {
        let (names, rules) = (columns.join(" | "), "--:|".repeat(columns.len()));
        let head = format!("| Row | Peer | Peer's rate | {names} | Target |\n|---|---|--:|{rules}---|");
        self.heading = Some(format!("\n### {title}\n\n{head}"));
    }

    pub(crate) fn begin_section_by_level(&mut self, title: &str) {
        self.begin_section(title, &iter_simd_levels().map(|level| level.to_string()).collect::<Vec<_>>());
    }

    pub(crate) fn print_row(&mut self, Row { name, peer, peer_rate, target, rates }: Row) {
        if let Some(heading) = self.heading.take() {
            println!("{heading}");
        }
        let cells: Vec<_> =
            rates.iter().map(|&rate| format!("{} ({:.2}x)", format_rate(rate), rate / peer_rate)).collect();
        let verdict = target.map_or("none".into(), |target| {
            format!("{target}x, {}", if rates[0] >= target * peer_rate { "met" } else { "**missed**" })
        });
        println!("| {name} | {peer} | {} | {} | {verdict} |", format_rate(peer_rate), cells.join(" | "));
        self.row_count += 1;
    }

    pub(crate) fn finish(self) -> anyhow::Result<()> {
        self.missing.iter().for_each(|reason| println!("\nSome rows were skipped: {reason}."));
        let matched = self.row_count > 0 || !self.missing.is_empty();
        anyhow::ensure!(
            matched,
            "no row name contains any of the filters {:?}; docs/performance.md lists the rows",
            self.filters
        );
        Ok(())
    }
}

pub(crate) fn format_rate(rate: f64) -> String {
    format!("{rate:.*}", usize::from(rate < 100.0))
}
