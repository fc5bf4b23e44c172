//! The local judge of veriqueue: an NLI model on the CPU.
