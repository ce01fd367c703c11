// RUN: splitk-opt %s --splitk-expand-math --split-input-file --verify-diagnostics

gpu.module @kernels {
  func.func @no_expansion_in_f64(%x: f64) -> f64 {
    // expected-error @+1 {{'arith.remf' op has no GPU lowering from ('f64', 'f64') to 'f64'}}
    %y = arith.remf %x, %x : f64
    return %y : f64
  }
}

// -----

gpu.module @kernels {
  func.func @foreign_float(%x: f32) -> f80 {
    // expected-error @+1 {{has no GPU lowering from ('f32') to 'f80'}}
    %y = arith.extf %x : f32 to f80
    return %y : f80
  }
}

// -----

gpu.module @kernels {
  func.func @vector(%x: vector<2xf32>) -> vector<2xf32> {
    // expected-error @+1 {{has no GPU lowering from ('vector<2xf32>')}}
    %y = math.exp %x : vector<2xf32>
    return %y : vector<2xf32>
  }
}

// -----

gpu.module @kernels {
  func.func @directed_rounding(%x: f32) -> f16 {
    // expected-error @+1 {{can only round to nearest even on a GPU, got downward}}
    %y = arith.truncf %x downward : f32 to f16
    return %y : f16
  }
}

// -----

gpu.module @kernels {
  func.func @index(%x: index) -> index {
    // expected-error @+1 {{has no GPU lowering from ('index', 'index') to 'index'}}
    %y = math.ipowi %x, %x : index
    return %y : index
  }
}

// -----

gpu.module @kernels {
  func.func @no_bits(%x: i8) -> i0 {
    // expected-error @+1 {{has no GPU lowering from ('i8') to 'i0'}}
    %y = arith.trunci %x : i8 to i0
    return %y : i0
  }
}

// -----

gpu.module @kernels {
  func.func @tensor(%x: tensor<2xf32>) -> tensor<2xf32> {
    // expected-error @+1 {{has no GPU lowering from ('tensor<2xf32>')}}
    %y = math.absf %x : tensor<2xf32>
    return %y : tensor<2xf32>
  }
}

// -----

gpu.module @kernels {
  func.func @no_expansion_at_all(%x: f8E5M2) -> f32 {
    // expected-error @+1 {{'arith.scaling_extf' op has no GPU lowering}}
    %y = arith.scaling_extf %x, %x : f8E5M2, f8E5M2 to f32
    return %y : f32
  }
}

// -----

gpu.module @kernels {
  func.func @round_to_code(%x: f32) -> f4E2M1FN {
    // expected-error @+1 {{has no GPU lowering from ('f32') to 'f4E2M1FN'}}
    %y = arith.truncf %x : f32 to f4E2M1FN
    return %y : f4E2M1FN
  }
}
