//! The backends' validation layers, whose messages wgpu sends only to the log.

use std::sync::LazyLock;

use blendcheck_runners::OpenError;
use log::{Level, LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;

static FIRST_MESSAGE: Mutex<Option<String>> = Mutex::new(None);

struct ValidationLogger;

impl Log for ValidationLogger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("wgpu_hal")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let text = record.args().to_string();
        // Vulkan messages start with their type. Loader messages about skipped drivers have the type GENERAL.
        let is_validation_error = match record.level() {
            Level::Error | Level::Warn if record.target().starts_with("wgpu_hal::vulkan") => {
                text.starts_with("VALIDATION")
            }
            Level::Error => true,
            _ => text.starts_with("InstanceFlags::VALIDATION requested, but"),
        };
        if is_validation_error {
            FIRST_MESSAGE.lock().get_or_insert(text);
        }
    }

    fn flush(&self) {}
}

/// Installs the logger, and returns the flags that enable the layers. wgpu includes Vulkan's synchronisation checks.
pub(crate) fn enable_validation() -> Result<wgpu::InstanceFlags, OpenError> {
    static IS_LOGGER_INSTALLED: LazyLock<bool> = LazyLock::new(|| log::set_logger(&ValidationLogger).is_ok());
    if !*IS_LOGGER_INSTALLED {
        return Err(OpenError::Failed(
            "BLENDCHECK_VALIDATE must install a logger for wgpu, but this program already has one".into(),
        ));
    }
    // A missing layer is reported at this level.
    log::set_max_level(LevelFilter::Debug);
    Ok(wgpu::InstanceFlags::VALIDATION)
}

/// Returns the first validation message since the last call.
pub(crate) fn take_message() -> Option<String> {
    FIRST_MESSAGE.lock().take()
}
