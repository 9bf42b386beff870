//! The evidence that the oracle can be trusted. `docs/numeric-model.md` says what each part shows.

mod agreement;
mod jobs;
mod legal;
mod output_merger;
mod profiles;
mod round_trip;
mod slow;
mod slow_surface;
mod states;
mod tightness;
