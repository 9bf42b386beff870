//! Prints the table in docs/performance.md, as Markdown: each row measured beside its peer in the same run.
//!
//! `cargo bench -p blendcheck-bench -- WORD...` measures only the rows whose name has one of the words.

mod compositing;
mod exec;
mod images;
mod lavapipe;
mod memory;
mod pass;
mod peers;
mod pixman;
mod program;
mod report;
mod timing;
mod worst_case;

use report::Report;

fn main() -> anyhow::Result<()> {
    // Cargo adds `--bench`.
    let mut report = Report::new(std::env::args().skip(1).filter(|word| word != "--bench"));
    compositing::measure_rows(&mut report)?;
    memory::measure_rows(&mut report);
    worst_case::measure_rows(&mut report);
    lavapipe::measure_rows(&mut report)?;
    pass::measure_rows(&mut report)?;
    exec::measure_rows(&mut report)?;
    report.finish()
}
