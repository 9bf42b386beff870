//! Classifies the errors that occur while opening a device.

use blendcheck_d3d::to_open_error;
use blendcheck_runners::OpenError;
use windows::core::HRESULT;

const D3DERR_DEVICELOST: HRESULT = HRESULT(0x8876_0868_u32.cast_signed());
const D3DERR_NOTAVAILABLE: HRESULT = HRESULT(0x8876_086a_u32.cast_signed());

/// The conditions for creating a non-Ex device ("XPDM vs. WDDM").
pub(crate) const DESKTOP_REQUIREMENT: &str =
    "Direct3D 9 requires an unlocked desktop with no UAC prompt, and is not available in a service";

/// Converts `error` to [`OpenError::NoDevice`] if it means that this session has no access to a Direct3D 9 device.
pub(crate) fn classify_open_error(error: anyhow::Error) -> OpenError {
    match error.downcast_ref().map(windows::core::Error::code) {
        Some(D3DERR_DEVICELOST | D3DERR_NOTAVAILABLE) => {
            OpenError::NoDevice(format!("{DESKTOP_REQUIREMENT} ({error:#})"))
        }
        _ => to_open_error(error),
    }
}

#[cfg(test)]
mod tests {
    use anyhow::Context;
    use windows::Win32::Foundation::E_OUTOFMEMORY;

    use super::*;

    #[test]
    fn reports_no_device_only_for_unavailable_device() {
        let classify_code = |code: HRESULT| classify_open_error(code.ok().context("CreateDevice").unwrap_err());
        for code in [D3DERR_DEVICELOST, D3DERR_NOTAVAILABLE] {
            assert!(matches!(classify_code(code), OpenError::NoDevice(text) if text.contains("unlocked desktop")));
        }
        assert!(matches!(classify_code(E_OUTOFMEMORY), OpenError::Failed(text) if text.contains("CreateDevice")));
        let missing_caps = OpenError::NoDevice("shader model 3".into());
        assert_eq!(classify_open_error(anyhow::anyhow!(missing_caps.clone())), missing_caps);
    }
}
