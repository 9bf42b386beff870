//! Standard output and process groups on Unix.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, dup2_stdout};

pub(crate) fn claim_stdout() -> io::Result<File> {
    let original_stdout = io::stdout().as_fd().try_clone_to_owned()?;
    dup2_stdout(io::stderr())?;
    Ok(original_stdout.into())
}

/// A shell script that reads the child's ID, waits for end of file on its input, and then kills its own process group.
/// End of file occurs however this process exits. PR_SET_PDEATHSIG would miss grandchildren, and would fire when the
/// spawning thread exits. `-$child` is the group that `timeout` or `setsid` creates.
const WATCHDOG_SCRIPT: &str =
    "trap '' HUP INT TERM TSTP TTIN TTOU; read -r child; read -r _; kill -s KILL -- ${child:+-$child} 0";

/// A child process and its descendants, which are killed when this value is dropped or this process exits.
pub(crate) struct ProcessGroup {
    watchdog: Child,
    child_id: Option<u32>,
}

impl ProcessGroup {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG_SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut group = Self { watchdog: watchdog.process_group(0).spawn()?, child_id: None };
        let child = command.process_group(group.watchdog.id().cast_signed()).spawn()?;
        group.child_id = Some(child.id());
        if let Some(input) = &mut group.watchdog.stdin {
            writeln!(input, "{}", child.id())?;
        }
        #[cfg(target_os = "linux")]
        for pipe in child.stdin.iter().map(AsFd::as_fd).chain(child.stdout.iter().map(AsFd::as_fd)) {
            // A larger pipe only improves throughput, and the call fails if the user's pipe memory quota is exhausted.
            let _ = nix::fcntl::fcntl(pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(1 << 20));
        }
        Ok((group, child))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        for group_id in self.child_id.into_iter().chain([self.watchdog.id()]) {
            // `killpg` fails only if the group does not exist.
            let _ = killpg(Pid::from_raw(group_id.cast_signed()), Signal::SIGKILL);
        }
        let _ = self.watchdog.wait();
    }
}
