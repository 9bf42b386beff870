//! Tests of `StateLog`.

use blendcheck_reports::{StateLog, Status};

use crate::fixtures::build_record;

#[test]
fn iterates_interleaved_shards_in_index_order() {
    // Long names exceed the in-memory limit, so the log spills to disk.
    let case = "x".repeat(1000);
    let state = |index| build_record(index, &case, Status::Exact);
    let mut log = StateLog::default();
    for shard in [2, 0, 1] {
        log.extend((shard..6000).step_by(3).rev().map(state).map(Ok)).unwrap();
    }

    assert_eq!(log.len(), 6000);
    assert!(log.iter().map(Result::unwrap).eq((0..6000).map(state)));
}

#[test]
fn updates_every_record() {
    let mut log = StateLog::default();
    log.extend((0..3000).map(|index| Ok(build_record(index, "over", Status::Wrong)))).unwrap();
    log.update_records(|record| record.finding = Some(record.index as u32)).unwrap();

    assert!(log.iter().map(|record| record.unwrap().finding).eq((0..3000).map(Some)));
}
