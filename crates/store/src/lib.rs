//! Hashes with a deadline on each field, their index and their saved form.
