//! The commands of xhash, with no server behind them.
