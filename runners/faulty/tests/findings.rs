//! Each finding in `docs/findings` has a model that fails its case file.

use std::fs;
use std::path::Path;

use blendcheck_cases::{Group, Suite};
use blendcheck_faulty::Model;
use blendcheck_oracle::{Level, Profile};

/// The findings whose own name was already that of a different model.
const OTHER_MODEL_NAMES: [(&str, &str); 3] = [
    ("first-target-alpha", "first-target-dest-alpha"),
    ("min-max-nan", "min-max-nan-dest"),
    ("zero-skipped", "zero-slots-skipped"),
];

#[test]
fn each_finding_fails_on_its_model_and_passes_on_the_reference() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/findings");
    let mut checked_count = 0;
    for file in fs::read_dir(directory).unwrap() {
        let path = file.unwrap().path();
        let finding = path.file_stem().unwrap().to_str().unwrap();
        let suite = Suite::parse(finding, &fs::read_to_string(&path).unwrap()).unwrap();
        for state in
            suite.groups(Level::Exhaustive).iter().flat_map(Group::states).filter(|state| state.invalid.is_none())
        {
            let name = OTHER_MODEL_NAMES.iter().find(|(name, _)| *name == finding).map_or(finding, |(_, model)| model);
            let (job, rules) = (state.job(0), Profile::D3d12.into());
            assert!(name.parse::<Model>().unwrap().predicts_failure(&job, rules), "{name} passes {finding}");
            assert!(!Model::default().predicts_failure(&job, rules), "the reference fails {finding}");
            checked_count += 1;
        }
    }
    assert!(checked_count >= 20, "{checked_count} case files");
}
