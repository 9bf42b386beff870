//! The suite's digest, which results and baselines store.
//!
//! The encoding is explicit, so that renaming a field or a variant does not change it: each integer is a
//! little-endian `u64`, each list and string is prefixed with its length, and each enum value is its name in a case file.

use std::sync::Arc;

use blendcheck_oracle::{Equation, FieldValue, Rectangle};
use xxhash_rust::xxh3::Xxh3;

use crate::axis::{Axis, Key, Value};
use crate::case::Case;
use crate::inputs::{Color, Colors, Pixel};

/// Hashes everything that determines the states and inputs of `cases`.
pub(crate) fn digest_cases(cases: &[Arc<Case>]) -> u64 {
    let mut encoder = Encoder(Xxh3::new());
    encoder.write_list(cases, |encoder, case| encoder.write_case(case));
    encoder.0.digest()
}

struct Encoder(Xxh3);

impl Encoder {
    fn write_integer(&mut self, value: u64) {
        self.0.update(&value.to_le_bytes());
    }

    fn write_index(&mut self, index: Option<usize>) {
        self.write_integer(index.map_or(u64::MAX, |index| index as u64));
    }

    fn write_words(&mut self, words: &[u32]) {
        self.write_list(words, |encoder, &word| encoder.write_integer(word.into()));
    }

    fn write_text(&mut self, text: &str) {
        self.write_integer(text.len() as u64);
        self.0.update(text.as_bytes());
    }

    fn write_list<T>(&mut self, items: &[T], write_item: impl Fn(&mut Self, &T)) {
        self.write_integer(items.len() as u64);
        for item in items {
            write_item(self, item);
        }
    }

    /// The case's expansion is derived from its name and axes, so it is not written.
    fn write_case(&mut self, Case { name, level, config, inputs, expansion: _ }: &Case) {
        self.write_text(name);
        self.write_text(level.name());
        self.write_text(config.api.name());
        self.write_integer(config.entry_count as u64);
        self.write_integer(config.target_count as u64);
        self.write_list(&config.draws, |encoder, &table_index| encoder.write_integer(table_index as u64));
        // A single width is written last, and an optional key only if it is present, so that version 1 files that were
        // hashed without those keys keep their digests.
        let (widths, axes): (Vec<_>, Vec<_>) =
            config.axes.iter().partition(|axis| axis.key == Key::Width && axis.values.len() == 1);
        self.write_list(&axes, |encoder, axis| encoder.write_axis(axis));
        self.write_list(&inputs.listed, Self::write_pixel);
        self.write_list(&inputs.generators, |encoder, generator| encoder.write_text(generator.name()));
        self.write_index(widths.first().and_then(|axis| axis.values[0].as_count()));
        self.write_optional_words("tile_width", inputs.tile_width.map(|width| width as u32).as_slice());
    }

    fn write_optional_words(&mut self, key: &str, words: &[u32]) {
        if !words.is_empty() {
            self.write_text(key);
            self.write_words(words);
        }
    }

    fn write_axis(&mut self, Axis { scope, key, values, walk }: &Axis) {
        self.write_index(scope.draw);
        self.write_index(scope.target);
        self.write_text(key.name());
        self.write_list(values, Self::write_value);
        self.write_index(*walk);
    }

    fn write_value(&mut self, value: &Value) {
        match *value {
            Value::Format(format) => self.write_text(format.name()),
            // The marker separates `shader_coverage = 1` from `true`.
            Value::Field(FieldValue::SampleMask(mask)) => self.write_optional_words("mask", &[mask]),
            Value::Field(value) => self.write_integer(value.to_number().into()),
            Value::Equation(Equation { src, dest, op }) => {
                self.write_words(&[src.number(), dest.number(), op.number()])
            }
            Value::SameAsColor => self.write_text("same"),
            Value::Color(bits) => self.write_words(&bits),
            Value::Seed(seed) => self.write_integer(seed),
            Value::ClearColor(bits) => self.write_list(&bits, |encoder, &bits| encoder.write_integer(bits)),
            Value::Scissor(Rectangle { x, y, width, height }) => self.write_words(&[x, y, width, height]),
            Value::Count(count) => self.write_integer(count as u64),
        }
    }

    fn write_pixel(&mut self, Pixel { source, source1, dest, padding, shader_coverage, discards }: &Pixel) {
        self.write_colors(source);
        self.write_list(source1.as_slice(), Self::write_colors);
        self.write_colors(dest);
        self.write_words(padding);
        self.write_optional_words("shader_coverage", shader_coverage);
        self.write_optional_words("discard", discards);
    }

    fn write_colors(&mut self, colors: &Colors) {
        self.write_list(&colors.0, |encoder, color| {
            let (kind, words) = match *color {
                Color::Values(values) => ("values", values.map(f32::to_bits)),
                Color::Codes(codes) => ("codes", codes),
                Color::Integers(values) => {
                    encoder.write_text("integers");
                    return encoder.write_list(&values, |encoder, value| encoder.write_integer(value.to_bits()));
                }
            };
            encoder.write_text(kind);
            encoder.write_words(&words);
        });
    }
}
