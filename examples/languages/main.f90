! Adds 2x to y ten times, through a batch. The module declares what the program uses of the C API.
module gpu
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: ptxbind_floating = 5

  type, bind(c) :: ptxbind_launch
    type(c_ptr) :: queue
    integer(c_int64_t) :: extent(3), block(3), cluster(3), shared_bytes
    integer(c_int) :: shape
    logical(c_bool) :: cooperative
  end type

  interface
    integer(c_int) function kernels_axpy(launch, a, x, y, n) bind(c)
      import
      type(ptxbind_launch), value :: launch
      real(c_float), value :: a
      type(c_ptr), value :: x, y
      integer(c_int64_t), value :: n
    end function

    type(ptxbind_launch) function ptxbind_linear(n, queue) bind(c)
      import
      integer(c_int64_t), value :: n
      type(c_ptr), value :: queue
    end function

    integer(c_int) function ptxbind_buffer_create(kind, element_size, count, values, buffer) bind(c)
      import
      integer(c_int), value :: kind
      integer(c_size_t), value :: element_size, count
      type(*), intent(in), optional :: values(*)
      type(c_ptr), intent(out) :: buffer
    end function

    integer(c_int) function ptxbind_buffer_download(buffer, values, count) bind(c)
      import
      type(c_ptr), value :: buffer
      type(*) :: values(*)
      integer(c_size_t), value :: count
    end function

    subroutine ptxbind_buffer_destroy(buffer) bind(c)
      import
      type(c_ptr), value :: buffer
    end subroutine

    integer(c_int) function ptxbind_batch_create(stream, flags, batch) bind(c)
      import
      type(c_ptr), value :: stream
      integer(c_int), value :: flags
      type(c_ptr), intent(out) :: batch
    end function

    integer(c_int) function ptxbind_batch_submit(batch) bind(c)
      import
      type(c_ptr), value :: batch
    end function

    subroutine ptxbind_queue_destroy(queue) bind(c)
      import
      type(c_ptr), value :: queue
    end subroutine

    type(c_ptr) function ptxbind_last_error() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine check(status)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: text(:)
    if (status == 0) return
    call c_f_pointer(ptxbind_last_error(), text, [strlen(ptxbind_last_error())])
    write (error_unit, '(*(a))') text
    stop 1
  end subroutine
end module

program main
  use gpu
  implicit none
  integer(c_int64_t), parameter :: n = 3
  real(c_float) :: values(n) = [1, 2, 3]
  type(c_ptr) :: x, y, batch
  integer :: step

  call check(ptxbind_buffer_create(ptxbind_floating, c_sizeof(values(1)), n, values, x))
  call check(ptxbind_buffer_create(ptxbind_floating, c_sizeof(values(1)), n, buffer=y))
  call check(ptxbind_batch_create(c_null_ptr, 0, batch))

  do step = 1, 10
    call check(kernels_axpy(ptxbind_linear(n, batch), 2.0, x, y, n))
    call check(ptxbind_batch_submit(batch))
  end do
  call check(ptxbind_buffer_download(y, values, n))
  print '(*(i0, :, 1x))', nint(values)

  call ptxbind_queue_destroy(batch)
  call ptxbind_buffer_destroy(x)
  call ptxbind_buffer_destroy(y)
end program
