//! The C long double arithmetic that Redis uses for float increments.
