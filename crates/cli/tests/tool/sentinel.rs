//! The tool and the upgrade steps under Sentinel.
