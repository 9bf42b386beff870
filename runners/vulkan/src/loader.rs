//! Finds and loads the Vulkan loader.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;

use blendcheck_runners::OpenError;

const INSTALL_ADVICE: &str = if cfg!(target_os = "macos") {
    "install the Vulkan SDK and set VULKAN_SDK, or run `brew install vulkan-loader molten-vk`"
} else if cfg!(windows) {
    "install your GPU's driver, which includes Vulkan"
} else {
    "install your GPU's Vulkan driver, or lavapipe (Debian and Ubuntu: libvulkan1 mesa-vulkan-drivers)"
};

/// Returns [`OpenError::NoDevice`] with `cause` and this platform's installation advice.
pub(crate) fn build_no_device_error(cause: impl Display) -> OpenError {
    OpenError::NoDevice(format!("{cause}; {INSTALL_ADVICE}"))
}

/// Loads the system's Vulkan loader. The error has the dynamic linker's message for the default library name.
pub(crate) fn load_entry() -> Result<ash::Entry, OpenError> {
    // SAFETY: loading the Vulkan loader runs only its initialisers, and `Entry` keeps it loaded while it is in use.
    unsafe { ash::Entry::load() }.or_else(|error| {
        let sdk_directory = env::var_os("VULKAN_SDK").map(PathBuf::from);
        let paths = if cfg!(target_os = "macos") { list_macos_paths(sdk_directory) } else { Vec::new() };
        // SAFETY: as above, for the same library at another path.
        let entry = paths.iter().find_map(|path| unsafe { ash::Entry::load_from(path) }.ok());
        entry.ok_or_else(|| build_no_device_error(format!("cannot load the Vulkan loader: {error}")))
    })
}

/// Lists the libraries to try on macOS, where `dlopen` searches neither the SDK's directories nor Homebrew's.
///
/// MoltenVK can be loaded in place of the loader, but then has no validation layer, so it comes last.
fn list_macos_paths(sdk_directory: Option<PathBuf>) -> Vec<PathBuf> {
    // An empty directory selects the default search path of `dlopen`.
    let mut directories = vec![PathBuf::new()];
    directories.extend(sdk_directory.map(|directory| directory.join("lib")));
    directories.extend(["/usr/local/lib", "/opt/homebrew/lib"].map(PathBuf::from));
    let file_names = ["libvulkan.1.dylib", "libvulkan.dylib", "libMoltenVK.dylib"];
    itertools::iproduct!(file_names, &directories).map(|(file_name, directory)| directory.join(file_name)).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn prefers_sdk_loader_and_falls_back_to_moltenvk() {
        let paths = list_macos_paths(Some("/sdk/macOS".into()));
        let expected_order = [
            "libvulkan.1.dylib",
            "/sdk/macOS/lib/libvulkan.1.dylib",
            "/usr/local/lib/libvulkan.1.dylib",
            "/opt/homebrew/lib/libvulkan.dylib",
            "libMoltenVK.dylib",
            "/opt/homebrew/lib/libMoltenVK.dylib",
        ];
        let indices = expected_order.map(|expected| paths.iter().position(|path| path == Path::new(expected)).unwrap());
        assert!(indices.is_sorted(), "{paths:?}");
    }
}
