//! The tool beside the `key-ttl-follows` setting.
