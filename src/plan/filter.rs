//! Patterns that select states by name.

use wildmatch::WildMatch;

use super::declared_equations::DECLARED_EQUATIONS_CASE;

/// A glob over a state's whole name, in any letter case. Without wildcards, one or more of its `/`-separated parts.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Filter {
    text: String,
    globs: Vec<WildMatch>,
}

impl Filter {
    pub(crate) fn new(text: &str) -> Self {
        let pattern = text.trim();
        let mut globs = vec![pattern.to_owned()];
        if !pattern.contains(['*', '?']) {
            let parts = pattern.trim_matches('/');
            globs.extend([format!("{parts}/*"), format!("*/{parts}/*"), format!("*/{parts}")]);
        }
        Self { text: text.to_owned(), globs: globs.iter().map(|glob| WildMatch::new_case_insensitive(glob)).collect() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Whether the filter names the case of a runner's declared equations, which no suite has.
    pub(crate) fn is_for_declared_equations(&self) -> bool {
        self.text.to_lowercase().contains(DECLARED_EQUATIONS_CASE)
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::Filter;

    const NAME: &str = "d3d12/over/R8_UNORM/ONE,ONE,ADD:ONE,ZERO,ADD:RGB";

    #[test]
    fn full_name_does_not_match_a_longer_name() {
        assert!(Filter::new(NAME).matches(NAME));
        assert!(!Filter::new(NAME).matches(&format!("{NAME}A")));
    }

    #[test]
    fn text_without_wildcards_matches_whole_parts() {
        for text in ["over", "d3d12/over", " r8_unorm ", "d3d12/", "*ONE,ONE*"] {
            assert!(Filter::new(text).matches(NAME), "{text}");
        }
        for text in ["ove", "R8", "", "over*"] {
            assert!(!Filter::new(text).matches(NAME), "{text}");
        }
    }
}
