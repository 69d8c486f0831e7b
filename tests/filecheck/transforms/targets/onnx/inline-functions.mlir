// RUN: planish-opt %s -p nn-inline-functions --split-input-file --verify-diagnostics --remarks | filecheck %s

// NOT-INTERPRETED: a call is opaque; tests/cases runs this rule in ONNX Runtime
// CHECK: module attributes {nn.opsets = {ai.onnx = 18 : i64}, nn.onnx = {}}
// CHECK-LABEL: @each_call_has_its_attributes
// CHECK-NEXT: %a = nn.elu %x {alpha = 2.0
// CHECK-NEXT: %b = nn.elu %a {alpha = 5.0
builtin.module attributes {nn.opsets = {ai.onnx = 18, local = 1}, nn.onnx = {functions = [{
  domain = "local", name = "F", input = ["v"], output = ["r"], opset_import = [{version = 18}],
  attribute_proto = [{name = "k", type = 1, f = 5.0}],
  node = [{op_type = "Elu", input = ["v"], output = ["r"], attribute = [{name = "alpha", type = 1, ref_attr_name = "k"}]}]
}]}} {
  func.func @each_call_has_its_attributes(%x: tensor<4xf32>) -> tensor<4xf32> {
    %a = nn.opaque %x {op_type = "F", domain = "local", attrs = {k = 2.0}} : tensor<4xf32>
    %b = nn.opaque %a {op_type = "F", domain = "local"} : tensor<4xf32>
    func.return %b : tensor<4xf32>
  }
}

// -----

// CHECK: name = "Newer"
// CHECK-SAME: name = "Vendor"
// CHECK-LABEL: @kept
// CHECK-COUNT-3: nn.opaque
builtin.module attributes {nn.opsets = {ai.onnx = 13, local = 1, vendor = 1}, nn.onnx = {functions = [{
  domain = "local", name = "Newer", input = ["v"], output = ["r"], opset_import = [{version = 18}],
  node = [{op_type = "Mish", input = ["v"], output = ["r"]}]
}, {
  domain = "local", name = "Vendor", input = ["v"], output = ["r"], opset_import = [{domain = "vendor", version = 2}],
  node = [{op_type = "Op", domain = "vendor", input = ["v"], output = ["r"]}]
}]}} {
  func.func @kept(%x: tensor<4xf32>) -> tensor<4xf32> {
    // expected-remark @+1 {{opset 13 has no Mish}}
    %a = nn.opaque %x {op_type = "Newer", domain = "local"} : tensor<4xf32>
    // expected-remark @+1 {{it uses version 2 of 'vendor', and the model another}}
    %b = nn.opaque %a {op_type = "Vendor", domain = "local"} : tensor<4xf32>
    // expected-remark @+1 {{it takes a graph as an attribute}}
    %c = nn.opaque %b {op_type = "Vendor", domain = "local", graphs = ["g"]} ({
      nn.yield %x
    }) : tensor<4xf32>
    func.return %c : tensor<4xf32>
  }
}
