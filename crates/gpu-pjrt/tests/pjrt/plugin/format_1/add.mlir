func.func @main(%y: tensor<4xf32> {tf.aliasing_output = 0 : i32}, %x: tensor<4xf32>)
        -> (tensor<4xf32>, tensor<4xf32>) {
    %sum = stablehlo.add %y, %x : tensor<4xf32>
    %negated = stablehlo.negate %x : tensor<4xf32>
    return %sum, %negated : tensor<4xf32>, tensor<4xf32>
}
