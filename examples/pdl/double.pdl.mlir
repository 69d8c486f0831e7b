// x * 2 -> x + x
pdl.pattern @double : benefit(1) {
  %type = pdl.type
  %scalar = pdl.type
  %x = pdl.operand
  %value = pdl.attribute = dense<2.0> : tensor<f32>
  %constant = pdl.operation "nn.constant" {"value" = %value} -> (%scalar : !pdl.type)
  %two = pdl.result 0 of %constant
  %product = pdl.operation "nn.multiply"(%x, %two : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %product {
    %sum = pdl.operation "nn.add"(%x, %x : !pdl.value, !pdl.value) -> (%type : !pdl.type)
    pdl.replace %product with %sum
  }
}
