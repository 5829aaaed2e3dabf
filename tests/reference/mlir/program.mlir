// Computes 2 * i + 1 twice, in device memory and in registered host memory, and exits with the
// number of wrong elements.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @axpy(%y: memref<?xf32>, %x: memref<?xf32>, %a: f32) kernel {
      %block = gpu.block_id x
      %width = gpu.block_dim x
      %thread = gpu.thread_id x
      %first = arith.muli %block, %width : index
      %i = arith.addi %first, %thread : index
      %xi = memref.load %x[%i] : memref<?xf32>
      %yi = memref.load %y[%i] : memref<?xf32>
      %product = arith.mulf %a, %xi : f32
      %sum = arith.addf %product, %yi : f32
      memref.store %sum, %y[%i] : memref<?xf32>
      gpu.return
    }
  }

  func.func @main() -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %blocks = arith.constant 4 : index
    %threads = arith.constant 64 : index
    %n = arith.constant 256 : index
    %one = arith.constant 1.0 : f32
    %two = arith.constant 2.0 : f32
    %none = arith.constant 0 : i32

    %x = memref.alloc(%n) : memref<?xf32>
    %y = memref.alloc(%n) : memref<?xf32>
    %z = memref.alloc(%n) : memref<?xf32>
    scf.for %i = %c0 to %n step %c1 {
      %integer = arith.index_cast %i : index to i32
      %value = arith.sitofp %integer : i32 to f32
      memref.store %value, %x[%i] : memref<?xf32>
      memref.store %two, %y[%i] : memref<?xf32>
      memref.store %one, %z[%i] : memref<?xf32>
    }
    %unranked = memref.cast %z : memref<?xf32> to memref<*xf32>
    gpu.host_register %unranked : memref<*xf32>

    %a0 = gpu.wait async
    %dx, %a1 = gpu.alloc async [%a0] (%n) : memref<?xf32>
    %a2 = gpu.memcpy async [%a1] %dx, %x : memref<?xf32>, memref<?xf32>
    %b0 = gpu.wait async
    %dy, %b1 = gpu.alloc async [%b0] (%n) : memref<?xf32>
    %b2 = gpu.memset async [%b1] %dy, %one : memref<?xf32>, f32
    %t0 = gpu.wait async [%a2, %b2]
    %t1 = gpu.launch_func async [%t0] @kernels::@axpy blocks in (%blocks, %c1, %c1)
        threads in (%threads, %c1, %c1) args(%dy : memref<?xf32>, %dx : memref<?xf32>, %two : f32)
    %t2 = gpu.memcpy async [%t1] %y, %dy : memref<?xf32>, memref<?xf32>
    %t3 = gpu.dealloc async [%t2] %dy : memref<?xf32>
    gpu.wait [%t3]

    gpu.launch_func @kernels::@axpy blocks in (%blocks, %c1, %c1)
        threads in (%threads, %c1, %c1) args(%z : memref<?xf32>, %dx : memref<?xf32>, %two : f32)
    gpu.host_unregister %unranked : memref<*xf32>

    %wrong = scf.for %i = %c0 to %n step %c1 iter_args(%count = %none) -> i32 {
      %xi = memref.load %x[%i] : memref<?xf32>
      %yi = memref.load %y[%i] : memref<?xf32>
      %zi = memref.load %z[%i] : memref<?xf32>
      %twice = arith.mulf %two, %xi : f32
      %expected = arith.addf %twice, %one : f32
      %y_differs = arith.cmpf une, %yi, %expected : f32
      %z_differs = arith.cmpf une, %zi, %expected : f32
      %differs = arith.ori %y_differs, %z_differs : i1
      %added = arith.extui %differs : i1 to i32
      %next = arith.addi %count, %added : i32
      scf.yield %next : i32
    }
    %most = arith.constant 100 : i32
    %status = arith.minui %wrong, %most : i32
    return %status : i32
  }
}
