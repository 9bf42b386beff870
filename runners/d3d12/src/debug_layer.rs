//! The debug layer, which `BLENDCHECK_VALIDATE` enables, and its messages.

use std::slice;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use blendcheck_d3d::create_object;
use blendcheck_runners::{OpenError, is_validation_requested};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

/// Enables the debug layer if it is requested. Call it before creating a device.
pub(crate) fn enable_if_requested() -> Result<(), OpenError> {
    // Enabling the layer removes every existing device, so it is done once per process.
    static RESULT: LazyLock<Result<(), OpenError>> = LazyLock::new(|| {
        // SAFETY: the pointer is to a live value.
        let interface = create_object("D3D12GetDebugInterface", |debug| unsafe { D3D12GetDebugInterface(debug) });
        let interface: ID3D12Debug = interface.map_err(|error| {
            OpenError::Failed(format!(
                "BLENDCHECK_VALIDATE requires the Direct3D 12 debug layer: install the Windows optional feature \
                 \"Graphics Tools\" ({error:#})"
            ))
        })?;
        // SAFETY: the call has no arguments.
        unsafe { interface.EnableDebugLayer() };
        Ok(())
    });
    if is_validation_requested() { RESULT.clone() } else { Ok(()) }
}

/// The debug layer's messages for one device. Always empty if the layer is not requested.
pub(crate) struct MessageQueue(Option<ID3D12InfoQueue>);

impl MessageQueue {
    pub(crate) fn new(device: &ID3D12Device) -> Result<Self> {
        let queue = is_validation_requested().then(|| device.cast()).transpose();
        queue.map(Self).context("BLENDCHECK_VALIDATE requires ID3D12InfoQueue")
    }

    /// Clears the queue, and returns its messages of severity ERROR or CORRUPTION, one per line, if there are any.
    ///
    /// Warnings are dropped, as they describe defined behaviour.
    pub(crate) fn take_errors(&self) -> Result<Option<String>> {
        let Some(queue) = &self.0 else { return Ok(None) };
        // SAFETY: the call has no arguments.
        let message_count = unsafe { queue.GetNumStoredMessagesAllowedByRetrievalFilter() };
        let mut errors = Vec::new();
        for index in 0..message_count {
            let (severity, text) = read_message(queue, index).context("ID3D12InfoQueue::GetMessage")?;
            if matches!(severity, D3D12_MESSAGE_SEVERITY_CORRUPTION | D3D12_MESSAGE_SEVERITY_ERROR) {
                errors.push(text);
            }
        }
        // SAFETY: the call has no arguments.
        unsafe { queue.ClearStoredMessages() };
        Ok((!errors.is_empty()).then(|| errors.join("\n")))
    }
}

fn read_message(queue: &ID3D12InfoQueue, index: u64) -> windows::core::Result<(D3D12_MESSAGE_SEVERITY, String)> {
    let mut size = 0;
    // SAFETY: without a buffer, the call only stores the required size.
    unsafe { queue.GetMessage(index, None, &mut size) }?;
    // The text follows the structure in the same buffer. This element type gives the buffer the structure's alignment.
    let mut buffer = vec![D3D12_MESSAGE::default(); size.div_ceil(size_of::<D3D12_MESSAGE>())];
    // SAFETY: `buffer` has at least `size` bytes, and on success `pDescription` points to the text inside it.
    unsafe {
        queue.GetMessage(index, Some(buffer.as_mut_ptr()), &mut size)?;
        let message = buffer[0];
        let text = String::from_utf8_lossy(slice::from_raw_parts(message.pDescription, message.DescriptionByteLength));
        Ok((message.Severity, text.trim_end_matches(['\0', '\n', ' ']).into()))
    }
}
