//! Diagnoses blenders with injected faults at the `quick` level.

mod accuracy;
mod quick;
mod reproducers;
mod uncatalogued;
