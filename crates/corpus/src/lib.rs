//! A streaming reader of veriqueue jobs from files as people save them.
