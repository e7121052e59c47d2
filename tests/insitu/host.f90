! host.c's arrays at step 0, from Fortran, one block on each of two ranks: host_fortran SCRIPT
program host
  use mpi
  use sonde_insitu
  implicit none
  integer, parameter :: nx = 12, ny = 20, nz = 3
  real(8), target :: state(5, -1:nx + 2, ny, 0:nz + 1), apart(nx, ny, nz, 3)
  real(4), target :: padded(0:nx + 1, 0:ny + 1, 0:nz + 1)
  character(4096) :: script
  integer :: rank, error, i, j, k
  real(8) :: x, y

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call get_command_argument(1, script)
  call check(sonde_insitu_initialize(mpi_comm_world, [script]))
  call check(sonde_insitu_uniform_block(0, [nx, ny, nz], [1d0*rank*nx, 0d0, 0d0], [1d0, 1d0, 1d0]))
  call check(sonde_insitu_attach(0, "Packed", state(1, :, :, :), ghosts=[2, 0, 1]))
  call check(sonde_insitu_attach(0, "Padded", padded, ghosts=[1, 1, 1]))
  if (rank == 0) then
    call check(sonde_insitu_attach(0, "Apart", state(2:4, 1:nx, :, 1:nz), component_axis=1))
  else
    call check(sonde_insitu_attach(0, "Apart", apart))
  end if
  call check(sonde_insitu_set_number("LengthScale", 1d5))
  call check(sonde_insitu_set_number("TimeScale", 1d0))
  if (sonde_insitu_attach(0, "Wrong", padded) == 0) error stop "a wrong shape was taken"
  if (index(sonde_insitu_error(), "has 14 samples along x") == 0) error stop "a wrong message"

  state = -1
  padded = -1
  do concurrent(i=1:nx, j=1:ny, k=1:nz)
    x = rank*nx + i - 1
    y = j - 1
    state(1, i, j, k) = 9 + k + sin(0.9d0*x + 0.3d0*y) + cos(0.4d0*x - 0.8d0*y) + sin(0.011d0*x*y*y)
    padded(i, j, k) = real(state(1, i, j, k), 4)
    apart(i, j, k, :) = state(1, i, j, k) + [0, 1000, 2000]
    state(2:4, i, j, k) = apart(i, j, k, :)
  end do
  if (sonde_insitu_is_due(0, 0d0)) call check(sonde_insitu_execute(0, 0d0))
  call sonde_insitu_release_gpu_memory()
  call check(sonde_insitu_finalize())
  call mpi_finalize(error)

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == 0) return
    print *, sonde_insitu_error()
    error stop
  end subroutine

end program
