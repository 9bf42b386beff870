//! The suite's digest.

use blendcheck_cases::Suite;
use itertools::Itertools;

use crate::format_case_file;

const KEYS: &str = "color = 'SRC_ALPHA,ONE,ADD'\nblend_op = ['ADD', 'MIN']\nwrite_mask = 'RG'\nconstant = [1, 0, 1, 0]\n\
    seed = 3\npixel = [{ src = [1, 0, 0, 1], dst_codes = [1, 2, 3, 4] }]";

fn compute_digest(keys: &str) -> u64 {
    Suite::parse("one.toml", &format_case_file(keys)).unwrap().digest()
}

/// Results and baselines store the digest, so its encoding must not change.
#[test]
fn digest_is_stable() {
    assert_eq!(compute_digest(KEYS), 9_500_088_980_216_834_651);
}

#[test]
fn digest_depends_on_values_and_not_on_syntax() {
    assert_eq!(compute_digest(&KEYS.replace("color = 'SRC_ALPHA", "# comment\r\nColor = '5")), compute_digest(KEYS));
    let edits = [
        ("ONE,ADD", "ZERO,ADD"),
        ("'MIN'", "'MAX'"),
        ("'RG'", "'R'"),
        ("1, 0, 1, 0", "1, 0, 1, 1"),
        ("seed = 3", "seed = 4"),
        ("seed = 3", "seed = 3\nlevel = 'full'"),
        ("seed = 3", "seed = 3\ninputs = 'edges'"),
        ("seed = 3", "seed = 3\ndraw = [{ repeat = 2 }]"),
        ("seed = 3", "seed = 3\ntarget = [{}, {}]"),
        ("seed = 3", "seed = 3\nwidth = 2"),
        ("seed = 3", "seed = 3\nheight = 2"),
        ("seed = 3", "seed = 3\ntile_width = 2"),
        ("seed = 3", "seed = 3\nsample_count = 2"),
        ("seed = 3", "seed = 3\nclear = [0, 0, 0, 0]"),
        ("seed = 3", "seed = 3\nclear = [0, 0, 0, 1]"),
        ("seed = 3", "seed = 3\nshader_coverage = true"),
        ("seed = 3", "seed = 3\nshader_coverage = 1"),
        ("src = ", "discard = true, src = "),
        ("src = ", "discard = false, src = "),
        ("src = ", "src_codes = "),
        ("3, 4]", "3, 5]"),
    ];
    let digests = edits.map(|(old, new)| compute_digest(&KEYS.replace(old, new)));
    assert!(digests.into_iter().chain([compute_digest(KEYS)]).all_unique());
}
