//! The images of one draw, and the jobs for parts of them.

use std::ops::Range;
use std::path::Path;

use blendcheck_oracle::{Draw, Format, Job, SampleSelection, Target};
use itertools::Itertools;
use rayon::prelude::*;

use super::ImageRequest;
use super::conversion::{PixelConverter, SourceConverter};
use super::image::Image;
use crate::error::{Error, Result};

const FORMAT_HELP: &str = "save the target's own bits, as DDS or .raw, or correct --format";

/// A value that was read from one file, with the option and path that its errors start with.
struct Labeled<T> {
    label: String,
    value: T,
}

impl<T> Labeled<T> {
    fn create_error(&self, cause: &str) -> Error {
        Error::request(format!("{}: {cause}", self.label), FORMAT_HELP)
    }

    fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U, String>) -> Result<Labeled<U>> {
        let Self { label, value } = self;
        let unit = Labeled { label, value: () };
        let value = convert(value).map_err(|cause| unit.create_error(&cause))?;
        Ok(Labeled { label: unit.label, value })
    }
}

/// A draw with its sources, and the target before and after it.
pub(super) struct Frame {
    pub(super) size: [u32; 2],
    /// The target's format as the API spells it.
    api_format: Format,
    draw: Draw,
    destination: Labeled<PixelConverter>,
    actual: Labeled<PixelConverter>,
    source: Labeled<SourceConverter>,
    source1: Option<Labeled<SourceConverter>>,
}

impl Frame {
    /// Reads the files of `request`, and checks that they have one size and can hold its format.
    pub(super) fn read(request: &ImageRequest) -> Result<Self> {
        let format = request.format;
        let source_format = request.source_format.unwrap_or(format);
        let mut files = vec![
            ("--dst", &request.destination, format),
            ("--actual", &request.actual, format),
            ("--src", &request.source, source_format),
        ];
        files.extend(request.source1.as_ref().map(|path| ("--src1", path, source_format)));
        let images: Vec<_> =
            files.par_iter().map(|&(option, path, format)| read_image(option, path, format, request.size)).collect();
        let images: Vec<_> = images.into_iter().try_collect()?;
        let size = check_sizes(&images, request.size)?;

        let mut images = images.into_iter();
        let (destination, actual, source) = images.next_tuple().expect("three files are required");
        let convert_target = |image| PixelConverter::new(image, format);
        let convert_source = |image| SourceConverter::new(image, request.source_format, format);
        let (api_format, srgb_write) = request.draw.state.api.split_srgb(format);
        let mut draw = request.draw.clone();
        draw.state.srgb_write = srgb_write;
        Ok(Self {
            size,
            api_format,
            draw,
            destination: destination.try_map(convert_target)?,
            actual: actual.try_map(convert_target)?,
            source: source.try_map(convert_source)?,
            source1: images.next().map(|image| image.try_map(convert_source)).transpose()?,
        })
    }

    pub(super) const fn count_pixels(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    pub(super) fn has_linear_unorm_source(&self) -> bool {
        self.source.value.has_linear_unorm_color()
    }

    /// The job for the pixels in `ranges`, as one row, and the actual bytes of those pixels.
    pub(super) fn build_job(&self, ranges: &[Range<usize>]) -> Result<(Job, Vec<Vec<u8>>)> {
        let destination = concatenate_ranges(&self.destination, ranges, PixelConverter::convert_pixels)?;
        let actual = concatenate_ranges(&self.actual, ranges, PixelConverter::convert_pixels)?;
        let mut draw = self.draw.clone();
        draw.sources = vec![concatenate_ranges(&self.source, ranges, SourceConverter::convert_pixels)?];
        if let Some(source1) = &self.source1 {
            draw.source1 = concatenate_ranges(source1, ranges, SourceConverter::convert_pixels)?;
        }
        let width = draw.sources[0].len() as u32;
        let targets = vec![Target { format: self.api_format, bytes: destination }];
        Ok((Job { width, height: 1, targets, draws: vec![draw] }, vec![actual]))
    }

    /// Like [`build_job`](Self::build_job), for ascending pixel `indices`. The job keeps their coordinates in the image.
    pub(super) fn build_selection(&self, indices: &[usize]) -> Result<(Job, Vec<Vec<u8>>)> {
        let runs = indices.chunk_by(|left, right| left + 1 == *right);
        let (mut job, outputs) = self.build_job(&runs.map(|run| run[0]..run[0] + run.len()).collect_vec())?;
        job.draws[0].options.selection = Some(SampleSelection {
            surface_size: self.size,
            indices: indices.iter().map(|&index| index as u32).collect(),
            alpha_coverage: Vec::new(),
        });
        Ok((job, outputs))
    }
}

fn read_image(option: &str, path: &Path, format: Format, size: Option<[u32; 2]>) -> Result<Labeled<Image>> {
    let label = format!("{option} {}", path.display());
    match Image::read(path, format, size) {
        Ok(value) => Ok(Labeled { label, value }),
        Err(cause) => Err(Error::request(
            format!("{label}: {cause}"),
            "`judge` reads PNG, losslessly compressed OpenEXR, uncompressed DDS, and .raw files with --size",
        )),
    }
}

/// Returns the size that all `images` have, which must be `requested_size` if there is one.
fn check_sizes(images: &[Labeled<Image>], requested_size: Option<[u32; 2]>) -> Result<[u32; 2]> {
    let (origin, size @ [width, height]) =
        requested_size.map_or((images[0].label.as_str(), images[0].value.size), |size| ("--size", size));
    match images.iter().find(|image| image.value.size != size) {
        Some(Labeled { label, value: Image { size: [found_width, found_height], .. } }) => Err(Error::request(
            format!("{label}: expected the size of {origin}, {width}x{height}, found {found_width}x{found_height}"),
            "every image must cover the same pixels",
        )),
        None => Ok(size),
    }
}

fn concatenate_ranges<Converter, T>(
    file: &Labeled<Converter>,
    ranges: &[Range<usize>],
    convert_pixels: fn(&Converter, Range<usize>) -> Result<Vec<T>, String>,
) -> Result<Vec<T>> {
    let parts = ranges.iter().map(|range| convert_pixels(&file.value, range.clone()));
    parts.process_results(|parts| parts.concat()).map_err(|cause| file.create_error(&cause))
}
