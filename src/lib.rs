//! The xhash module.
