//! Selection of a device by index or name.

use blendcheck_runners::{Device, choose_device};

trials![selects_device_by_index_name_or_driver, lists_devices_unless_exactly_one_matches];

fn select_device(selector: Option<&str>) -> Result<usize, String> {
    let devices = [("GeForce RTX 4090", "NVIDIA 550"), ("llvmpipe", "Mesa 22.3"), ("llvmpipe (zink)", "Mesa 26.2")];
    let devices = devices.map(|(name, driver)| Device { name: name.into(), driver: driver.into() });
    choose_device(&devices, selector).map_err(|error| error.to_string())
}

fn selects_device_by_index_name_or_driver() {
    assert_eq!(select_device(None), Ok(0));
    for (selector, expected) in [(" 2 ", 2), ("4090", 0), ("LLVMPIPE", 1), ("zink", 2), ("mesa 22", 1)] {
        assert_eq!(select_device(Some(selector)), Ok(expected), "{selector}");
    }
}

fn lists_devices_unless_exactly_one_matches() {
    for (selector, expected) in [("3", "matches none"), ("Radeon", "matches none"), ("mesa", "matches several")] {
        let error = select_device(Some(selector)).unwrap_err();
        assert!(error.contains(expected) && error.contains("2: llvmpipe (zink) [Mesa 26.2]"), "{error}");
    }
}
