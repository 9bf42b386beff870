//! Limits on case files. The limits on a job are constants of [`Job`](blendcheck_oracle::Job).

/// The maximum number of bytes in a file.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// The maximum number of states in a case, invalid ones included.
pub const MAX_CASE_STATES: u64 = 10_000_000;

/// The maximum number of combinations in one entry of `walk`.
pub const MAX_WALK_STEPS: u64 = 1 << 16;

/// The maximum number of blends that checking a case's `expect` values may take: states × pixels × targets × draws.
pub const MAX_EXPECT_BLENDS: u64 = 1 << 22;

/// The maximum number of errors reported for a file.
pub const MAX_ERRORS: usize = 200;
