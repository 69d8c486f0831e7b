// The generic form goes through mlir-opt, with its location aliases, and comes back unchanged.
// REQUIRES: mlir-opt
// RUN: planish-opt %S/round-trip.mlir --split-input-file --mlir-print-op-generic --mlir-print-debuginfo \
// RUN:   | %mlir-opt --split-input-file --allow-unregistered-dialect --mlir-print-debuginfo --mlir-print-op-generic \
// RUN:   | planish-opt --split-input-file | filecheck %S/round-trip.mlir
