//! Identifies the code under test by the DLLs that this process has loaded.

#![expect(unsafe_code, reason = "calls the Windows loader")]

use std::env::consts::ARCH;
use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};
use std::{env, fs, mem, slice};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use windows::Win32::Foundation::HMODULE;
use windows::Win32::System::LibraryLoader::{GetModuleFileNameW, GetModuleHandleW, GetProcAddress};
use windows::core::{HSTRING, s};

use super::host_driver;

/// The bytes that follow the DOS header in Wine's built-in DLLs.
const WINE_SIGNATURE: &[u8] = b"Wine builtin DLL";
const DOS_HEADER_SIZE: usize = 64;
/// The maximum length of a Windows path, in UTF-16 code units.
const MAX_PATH_LENGTH: usize = 1 << 15;

/// Builds a driver string from the path and hash of each loaded DLL in `dlls`, and the display driver's `version`,
/// packed as Direct3D 9 and DXGI report it. Wine reports a fake `version`, so there the string has Wine's version and
/// the host's driver instead.
pub fn describe_driver(dlls: &[&str], version: i64) -> Result<String> {
    let mut modules: Vec<_> = dlls.iter().filter_map(|name| Module::find_loaded(name)).collect();
    if modules.first().is_some_and(Module::is_wine_builtin) {
        // Wine's built-in d3d9.dll and d3d12.dll delegate to wined3d.dll.
        modules.extend(Module::find_loaded("wined3d.dll"));
    }
    let modules = modules.iter().map(Module::describe_file).collect::<Result<Vec<_>>>()?.join(", ");
    let Some(wine) = get_wine_version() else {
        let version = [48, 32, 16, 0].map(|shift| ((version >> shift) as u16).to_string()).join(".");
        return Ok(format!("{modules}, driver {version}"));
    };
    let host = if Module::find_loaded("winevulkan.dll").is_some() {
        host_driver::describe_vulkan_driver()
    } else {
        host_driver::describe_opengl_driver()
    };
    Ok(format!("Wine {wine}, {modules}, on {}", host.unwrap_or_else(|| "an unknown driver".into())))
}

/// Returns true if the DLLs `first` and `second` are both loaded, from the same directory.
pub fn are_loaded_from_same_directory(first: &str, second: &str) -> bool {
    // The loader reports the system directory in varying case.
    let get_directory =
        |name| Some(Module::find_loaded(name)?.get_loader_path().parent()?.as_os_str().to_ascii_lowercase());
    get_directory(first).is_some() && get_directory(first) == get_directory(second)
}

fn get_wine_version() -> Option<String> {
    // SAFETY: Wine's ntdll exports `const char * __cdecl wine_get_version(void)`, which returns a static string.
    unsafe {
        let export = GetProcAddress(Module::find_loaded("ntdll.dll")?.handle, s!("wine_get_version"))?;
        let get_version: extern "C" fn() -> *const c_char = mem::transmute(export);
        Some(CStr::from_ptr(get_version()).to_string_lossy().into_owned())
    }
}

/// A DLL that stays loaded while a runner is open.
struct Module<'a> {
    name: &'a str,
    handle: HMODULE,
}

impl<'a> Module<'a> {
    fn find_loaded(name: &'a str) -> Option<Self> {
        // SAFETY: the name is a terminated string.
        unsafe { GetModuleHandleW(&HSTRING::from(name)) }.ok().map(|handle| Self { name, handle })
    }

    fn is_wine_builtin(&self) -> bool {
        // SAFETY: a module's handle is the address of its headers, which fill a readable page.
        let headers = unsafe { slice::from_raw_parts(self.handle.0.cast(), DOS_HEADER_SIZE + WINE_SIGNATURE.len()) };
        headers.ends_with(WINE_SIGNATURE)
    }

    fn describe_file(&self) -> Result<String> {
        let (origin, path) = if self.is_wine_builtin() {
            ("builtin", self.find_builtin_path())
        } else {
            ("native", Some(self.get_loader_path()))
        };
        let Some(path) = path else { return Ok(format!("{origin} {}", self.name)) };
        let digest = Sha256::digest(fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
        let hash: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(format!("{origin} {} sha256:{hash}", path.display()))
    }

    fn get_loader_path(&self) -> PathBuf {
        let mut path = vec![0; MAX_PATH_LENGTH];
        // SAFETY: the handle is a loaded module's.
        let length = unsafe { GetModuleFileNameW(Some(self.handle), &mut path) };
        String::from_utf16_lossy(&path[..length as usize]).into()
    }

    /// Returns the path of Wine's built-in DLL. When Wine ignores a native file, the loader still reports that file's
    /// path, so this searches the directories in Wine's environment variables, in Wine's order.
    fn find_builtin_path(&self) -> Option<PathBuf> {
        let get_directory =
            |variable: &str| env::var(variable).ok().map(|path| PathBuf::from(path.trim_start_matches(r"\??\")));
        let file = Path::new(&format!("{}-windows", if ARCH == "x86" { "i386" } else { ARCH })).join(self.name);
        let build_directory =
            get_directory("WINEBUILDDIR").map(|tree| tree.join("dlls").join(self.name.trim_end_matches(".dll")));
        let install_directories = (0..).map_while(|index| get_directory(&format!("WINEDLLDIR{index}")));
        build_directory
            .into_iter()
            .chain(install_directories)
            .map(|directory| directory.join(&file))
            .find(|path| path.is_file())
    }
}
