// Exits with 1 if this ParaView, with today's Expat, cannot parse a file with appended data, and so
// needs parser_fix.c.
#include <vtkNew.h>
#include <vtkXMLDataParser.h>

#include <sstream>

int main() {
  vtkObject::GlobalWarningDisplayOff();
  // The data are no XML, and are longer than the parser's buffer.
  std::istringstream file("<VTKFile>\n<AppendedData encoding=\"raw\">\n_" +
                          std::string(10000, '\1') + "\n</AppendedData>\n</VTKFile>\n");
  const vtkNew<vtkXMLDataParser> parser;
  parser->SetStream(&file);
  return parser->Parse() ? 0 : 1;
}
