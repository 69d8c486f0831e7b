// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @names_and_signs
// CHECK-SAME: tensor<?x3xi8> {planish.name = "pixels", planish.dims = ["n", "3"], iree.abi.encoding = tensor<?x3xui8>}
// CHECK-SAME: tensor<?x3xi1> {planish.name = "same", planish.dims = ["n", "3"]}
func.func @names_and_signs(%x: tensor<?x3xui8, ["n"]> {nn.name = "pixels"}) -> tensor<?x3xi1, ["n"]> {
  %same = nn.equal %x, %x : tensor<?x3xi1, ["n"]>
  func.return %same : tensor<?x3xi1, ["n"]>
}

// -----

// CHECK-LABEL: @keeps_a_vaguer_result_type
// CHECK-NOT: nn.onnx
// CHECK: tensor.cast %y : tensor<3xf32> to tensor<?xf32>
func.func @keeps_a_vaguer_result_type(%x: tensor<3xf32>) -> tensor<?xf32> {
  %y = nn.exp %x {nn.onnx = {doc_string = "only for ONNX"}} : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK: func.func private @elsewhere(tensor<?xi32>) -> tensor<?xi32>
// CHECK-LABEL: @beside_other_dialects
// CHECK: func.call @elsewhere({{.*}}) : (tensor<?xi32>) -> tensor<?xi32>
// CHECK: arith.divui
func.func private @elsewhere(tensor<?xui32>) -> tensor<?xui32, ["m"]>
func.func @beside_other_dialects(%x: tensor<2xui32>, %unused: f32) -> tensor<?xui32> {
  %a = nn.add %x, %x : tensor<?xui32>
  %b = func.call @elsewhere(%a) : (tensor<?xui32>) -> tensor<?xui32, ["m"]>
  %c = nn.divide %b, %b : tensor<?xui32>
  func.return %c : tensor<?xui32>
}
