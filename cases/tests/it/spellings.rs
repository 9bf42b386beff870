//! Alternative spellings parse to the same suite as the canonical one.

use blendcheck_cases::Suite;
use blendcheck_oracle::Level;

use crate::{format_case_file, list_valid_states};

const CANONICAL_KEYS: &str = r#"
src_blend = "SRC_ALPHA"
blend_op = "REV_SUBTRACT"
write_mask = "RGA"
constant = [1.0, 0.0, 0.2, 1.0]

[[case.pixel]]
src = [1.0, 0.5, inf, nan]
dst = [0.0, 0.0, 1.0, 1.0]
"#;

fn compute_digest(text: &str) -> u64 {
    Suite::parse("one.toml", text).unwrap().digest()
}

#[test]
fn accepts_alternative_spellings() {
    let canonical = format_case_file(CANONICAL_KEYS);
    let spellings: [(&str, &[&str]); 9] = [
        ("\"SRC_ALPHA\"", &["\" src_alpha \"", "'D3D12_BLEND_SRC_ALPHA'", "\"D3DBLEND_SRCALPHA\"", "5", "0x5", "[5]"]),
        ("\"REV_SUBTRACT\"", &["\"D3DBLENDOP_REVSUBTRACT\"", "\"D3D12_BLEND_OP_REV_SUBTRACT\"", "3"]),
        ("\"RGA\"", &["\"agr\"", "11", "0xB", "0b1011"]),
        ("\"R8G8B8A8_UNORM\"", &["\"DXGI_FORMAT_R8G8B8A8_UNORM\"", "\"d3dfmt_a8b8g8r8\"", "28"]),
        ("[1.0, 0.0, 0.2, 1.0]", &["[1, 0, 0.2, 1]", "0xFFFF0033", "[\"1\", 0, \"51/255\", \"1.0f\"]"]),
        ("inf, nan", &["\"Inf\", \"NaN\"", "+inf, +nan"]),
        ("\"d3d12\"", &["\"D3D12\""]),
        ("src_blend", &["SrcBlend", "SRC_BLEND"]),
        ("\n", &["\r\n", "  # größer\n"]),
    ];
    for (from, others) in spellings {
        assert!(canonical.contains(from));
        others.iter().for_each(|to| {
            assert_eq!(compute_digest(&canonical.replace(from, to)), compute_digest(&canonical), "{to}")
        });
    }
    assert_eq!(compute_digest(&format!("\u{feff}{canonical}")), compute_digest(&canonical));
    assert_ne!(compute_digest(&canonical.replace("RGA", "RGB")), compute_digest(&canonical));
}

#[test]
fn accepts_non_ascii_names_and_paths() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("合成 é.TOML"), format_case_file("").replace("one", "über 合成")).unwrap();
    let states = list_valid_states(&Suite::load(&[directory.path().into()]).unwrap(), Level::Quick);
    assert_eq!(states[0].id.to_string(), "d3d12/über 合成/R8G8B8A8_UNORM/ONE,ZERO,ADD:ONE,ZERO,ADD:RGBA");
}

#[test]
fn all_keyword_marks_invalid_states() {
    let suite = Suite::parse("one.toml", &format_case_file("src_blend_alpha = \"all\"")).unwrap();
    assert_eq!(
        (suite.groups(Level::Quick)[0].states().count(), list_valid_states(&suite, Level::Quick).len()),
        (21, 13)
    );
}

#[test]
fn alpha_key_enables_d3d9_separate_alpha() {
    let is_separate = |keys| {
        let suite = Suite::parse("one.toml", &format_case_file(keys).replace("d3d12", "d3d9")).unwrap();
        list_valid_states(&suite, Level::Quick)[0].id.separate_alpha
    };
    let keys = ["", "blend_op_alpha = \"MIN\"", "blend_op_alpha = \"MIN\"\nseparate_alpha = false"];
    assert_eq!(keys.map(is_separate), [false, true, false]);
}
