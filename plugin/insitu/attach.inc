! The forms of sonde_insitu_attach for one REAL_KIND.
integer function ATTACH_SCALAR(block, name, values, ghosts, on_points) result(status)
  integer, intent(in) :: block
  character(*), intent(in) :: name
  real(REAL_KIND), intent(in), target :: values(:, :, :)
  integer, intent(in), optional :: ghosts(3)
  logical, intent(in), optional :: on_points
  integer :: n(3)
  n = min(shape(values), 2)
  status = attach(block, name, c_loc(values(1, 1, 1)), &
                  [c_loc(values(n(1), 1, 1)), c_loc(values(1, n(2), 1)), &
                   c_loc(values(1, 1, n(3))), c_loc(values(1, 1, 1))], &
                  [shape(values), 1], storage_size(values)/8, ghosts, on_points)
end function

integer function ATTACH_VECTOR(block, name, values, ghosts, on_points, component_axis) &
  result(status)
  integer, intent(in) :: block
  character(*), intent(in) :: name
  real(REAL_KIND), intent(in), target :: values(:, :, :, :)
  integer, intent(in), optional :: ghosts(3), component_axis
  logical, intent(in), optional :: on_points
  integer :: n(4)
  n = min(shape(values), 2)
  status = attach(block, name, c_loc(values(1, 1, 1, 1)), &
                  [c_loc(values(n(1), 1, 1, 1)), c_loc(values(1, n(2), 1, 1)), &
                   c_loc(values(1, 1, n(3), 1)), c_loc(values(1, 1, 1, n(4)))], &
                  shape(values), storage_size(values)/8, ghosts, on_points, component_axis)
end function

#undef REAL_KIND
#undef ATTACH_SCALAR
#undef ATTACH_VECTOR
