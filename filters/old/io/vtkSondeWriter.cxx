#include "vtkSondeWriter.h"

#include "sondeError.h"

int vtkSondeWriter::Write() {
  this->Modified();
  this->Update();
  return *this->GetErrorMessage() == '\0';
}

void vtkSondeWriter::RequireFileName() const {
  if (this->FileName.empty())
    sonde::Fail("FileName is empty. Give it the path of the file to write.");
}
