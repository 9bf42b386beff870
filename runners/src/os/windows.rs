//! Standard output and job objects on Windows.

#![expect(unsafe_code, reason = "the standard library wraps neither standard handles nor job objects")]

use std::fs::File;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::{io, ptr};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

fn check_win32_result(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub(crate) fn claim_stdout() -> io::Result<File> {
    let original_stdout = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: the C runtime owns descriptors 1 and 2. This closes the handle behind 1, of which `original_stdout` is a duplicate.
    check_win32_result(unsafe { libc::dup2(2, 1) } != -1)?;
    // SAFETY: standard error's handle stays open for the life of the process.
    check_win32_result(unsafe { SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle()) } != 0)?;
    Ok(original_stdout.into())
}

/// A child process and its descendants, in a job object. Closing the job kills them, which happens when this value is
/// dropped or this process exits.
pub(crate) struct ProcessGroup {
    job: OwnedHandle,
}

impl ProcessGroup {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let group = Self::new()?;
        // CREATE_NEW_PROCESS_GROUP keeps the console's Ctrl-C from the child, whose exit would be reported as a crash.
        // CREATE_SUSPENDED keeps the child from starting a process before it is in the job.
        let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED).spawn()?;
        // SAFETY: both handles are open.
        let is_assigned = unsafe { AssignProcessToJobObject(group.job.as_raw_handle(), child.as_raw_handle()) } != 0;
        if let Err(error) = check_win32_result(is_assigned).and_then(|()| resume_threads(child.id())) {
            child.kill()?;
            return Err(error);
        }
        Ok((group, child))
    }

    fn new() -> io::Result<Self> {
        // SAFETY: null pointers select the default security descriptor and an unnamed job.
        let handle = unsafe { CreateJobObjectW(ptr::null(), ptr::null()) };
        check_win32_result(!handle.is_null())?;
        // SAFETY: the handle is new, and nothing else owns it.
        let job = unsafe { OwnedHandle::from_raw_handle(handle) };
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // A crash must terminate the child instead of opening an error dialog.
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        let (pointer, size) = (ptr::from_ref(&limits).cast(), size_of_val(&limits) as u32);
        // SAFETY: `pointer` and `size` describe the structure that JobObjectExtendedLimitInformation requires.
        let status = unsafe { SetInformationJobObject(handle, JobObjectExtendedLimitInformation, pointer, size) };
        check_win32_result(status != 0)?;
        Ok(Self { job })
    }
}

/// Resumes every thread of the process with ID `process_id`. `Child` has no stable accessor for its main thread.
fn resume_threads(process_id: u32) -> io::Result<()> {
    // SAFETY: the call takes values only. A thread snapshot covers all processes.
    let snapshot = unsafe { CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0) };
    check_win32_result(snapshot != INVALID_HANDLE_VALUE)?;
    // SAFETY: the handle is new, and nothing else owns it.
    let snapshot = unsafe { OwnedHandle::from_raw_handle(snapshot) };
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: `snapshot` is open, and `entry.dwSize` is the size of `entry`.
    let mut has_entry = unsafe { Thread32First(snapshot.as_raw_handle(), &mut entry) } != 0;
    while has_entry {
        if entry.th32OwnerProcessID == process_id {
            resume_thread(entry.th32ThreadID)?;
        }
        // SAFETY: `snapshot` is open, and `entry.dwSize` is at most the size of `entry`.
        has_entry = unsafe { Thread32Next(snapshot.as_raw_handle(), &mut entry) } != 0;
    }
    Ok(())
}

fn resume_thread(thread_id: u32) -> io::Result<()> {
    // SAFETY: the call takes values only.
    let thread = unsafe { OpenThread(THREAD_SUSPEND_RESUME, 0, thread_id) };
    check_win32_result(!thread.is_null())?;
    // SAFETY: the handle is new, and nothing else owns it.
    let thread = unsafe { OwnedHandle::from_raw_handle(thread) };
    // SAFETY: `thread` is open, with the THREAD_SUSPEND_RESUME right.
    check_win32_result(unsafe { ResumeThread(thread.as_raw_handle()) } != u32::MAX)
}
