//! The command that runs one state again, and shell quoting.

use blendcheck_oracle::StateId;

use crate::Pass;

/// Characters that a POSIX shell, cmd.exe or PowerShell interprets inside double quotes.
const SPECIAL_IN_DOUBLE_QUOTES: [char; 6] = ['"', '$', '`', '\\', '!', '%'];

impl Pass {
    /// Formats a shell command that reruns `state` with this pass's options.
    pub fn format_rerun_command(&self, state: &StateId) -> String {
        format!("{} --filter {}", self.rerun, quote_filter(state))
    }

    /// Formats the option of `blendcheck run` that judges as this pass did.
    pub fn format_judging_option(&self) -> String {
        match &self.reference {
            Some(reference) => format!("--reference {}", Shell::NATIVE.quote_argument(&reference.runner)),
            None => format!("--profile {}", self.rules.profile),
        }
    }
}

/// Quotes the name of `state` as a `--filter` argument that every shell parses identically.
pub(crate) fn quote_filter(state: &StateId) -> String {
    // In a filter, `?` matches the character that it replaces.
    let needs_replacing = |character| is_unprintable(character) || SPECIAL_IN_DOUBLE_QUOTES.contains(&character);
    format!("\"{}\"", state.to_string().replace(needs_replacing, "?"))
}

/// The syntax of a command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    /// sh and compatible shells.
    Posix,
    /// cmd.exe, with the C runtime's argument parsing.
    Cmd,
}

impl Shell {
    /// The default shell of the platform that this build targets.
    pub const NATIVE: Self = if cfg!(windows) { Self::Cmd } else { Self::Posix };

    /// Quotes `argument`. Double quotes are preferred, as they mean the same in every shell.
    pub fn quote_argument(self, argument: &str) -> String {
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_./:+=".contains(character);
        if !argument.is_empty() && argument.chars().all(is_plain) {
            return argument.to_owned();
        }
        if !argument.contains(SPECIAL_IN_DOUBLE_QUOTES) {
            return format!("\"{argument}\"");
        }
        match self {
            Self::Posix => format!("'{}'", argument.replace('\'', r"'\''")),
            Self::Cmd => quote_for_cmd(argument),
        }
    }
}

/// The C runtime halves the backslashes before a quote, so those are doubled. `""` is a literal quote that keeps
/// cmd.exe inside its quoted section. cmd.exe expands `%` even there, so each one is written outside, as `^%`.
fn quote_for_cmd(argument: &str) -> String {
    let mut quoted = String::from('"');
    let mut backslash_count = 0;
    for character in argument.chars() {
        match character {
            '"' => quoted += &format!("{}\"\"", "\\".repeat(backslash_count)),
            '%' => quoted += &format!("{}\"^%\"", "\\".repeat(backslash_count)),
            _ => quoted.push(character),
        }
        backslash_count = if character == '\\' { backslash_count + 1 } else { 0 };
    }
    format!("{quoted}{}\"", "\\".repeat(backslash_count))
}

/// Whether `character` is a control character, or one of the two other code points that XML forbids.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}')
}
