//! Integration tests of the renderers and the reader.

mod compare;
mod describe;
mod fixtures;
mod html;
mod json;
mod junit;
mod outcome;
mod pictures;
mod reader;
mod state_log;
