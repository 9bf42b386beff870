//! The probe table: one column per device, and one section per group of formats with identical measurements.

use blendcheck_oracle::Format;
use itertools::Itertools;

use super::PassView;
use crate::{Pass, ProbeTable};

pub(super) struct ProbeView<'a> {
    /// The label and the pass of each probed device.
    pub(super) devices: Vec<(String, &'a Pass)>,
    pub(super) sections: Vec<ProbeSection<'a>>,
}

pub(super) struct ProbeSection<'a> {
    pub(super) formats: Vec<Format>,
    pub(super) rows: Vec<PropertyRow<'a>>,
}

#[derive(PartialEq)]
pub(super) struct PropertyRow<'a> {
    pub(super) name: &'a str,
    /// Indexed by device. `None` if the property does not apply, or the device does not blend the format.
    pub(super) values: Vec<Option<&'a str>>,
}

impl PropertyRow<'_> {
    pub(super) fn has_different_values(&self) -> bool {
        !self.values.iter().flatten().all_equal()
    }
}

impl<'a> ProbeView<'a> {
    /// Returns `None` if no pass has a probe table.
    pub(super) fn new(passes: &[PassView<'a>]) -> Option<Self> {
        let probed = passes.iter().filter(|view| view.pass.probe.is_some());
        let devices = probed.map(|view| (view.label.clone(), view.pass)).collect_vec();
        let tables = devices.iter().filter_map(|&(_, pass)| pass.probe.as_ref()).collect_vec();
        let mut sections: Vec<ProbeSection<'a>> = Vec::new();
        for format in Format::ALL {
            let rows = list_property_rows(&tables, format);
            match sections.iter_mut().find(|section| section.rows == rows) {
                Some(section) => section.formats.push(format),
                None if !rows.is_empty() => sections.push(ProbeSection { formats: vec![format], rows }),
                None => {}
            }
        }
        (!devices.is_empty()).then_some(Self { devices, sections })
    }
}

/// Lists the properties of `format` that any of `tables` has a value for.
fn list_property_rows<'a>(tables: &[&'a ProbeTable], format: Format) -> Vec<PropertyRow<'a>> {
    let names = tables.iter().flat_map(|table| &table.questions).unique();
    let rows = names
        .map(|name| PropertyRow { name, values: tables.iter().map(|table| find_value(table, format, name)).collect() });
    rows.filter(|row| row.values.iter().any(Option::is_some)).collect()
}

fn find_value<'a>(table: &'a ProbeTable, format: Format, property_name: &str) -> Option<&'a str> {
    let column = table.questions.iter().position(|name| name == property_name)?;
    table.rows.iter().find(|row| row.format == format)?.answers.get(column)?.as_deref()
}
