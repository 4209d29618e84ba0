import ca.uhn.fhir.context.FhirContext;
import ca.uhn.fhir.context.support.DefaultProfileValidationSupport;
import ca.uhn.fhir.validation.ResultSeverityEnum;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import org.hl7.fhir.common.hapi.validation.support.CommonCodeSystemsTerminologyService;
import org.hl7.fhir.common.hapi.validation.support.InMemoryTerminologyServerValidationSupport;
import org.hl7.fhir.common.hapi.validation.support.ValidationSupportChain;
import org.hl7.fhir.common.hapi.validation.validator.FhirInstanceValidator;

/** HAPI's FHIR R4 validator, with only what its jars hold. Prints each file's errors as JSON. */
public class Validator {
  public static void main(String[] files) throws Exception {
    var context = FhirContext.forR4();
    var support =
        new ValidationSupportChain(
            new DefaultProfileValidationSupport(context),
            new InMemoryTerminologyServerValidationSupport(context),
            new CommonCodeSystemsTerminologyService(context));
    var validator =
        context.newValidator().registerValidatorModule(new FhirInstanceValidator(support));
    for (String file : files) {
      var errors =
          validator.validateWithResult(Files.readString(Path.of(file))).getMessages().stream()
              .filter(each -> each.getSeverity().compareTo(ResultSeverityEnum.ERROR) >= 0)
              .map(each -> each.getLocationString() + ": " + each.getMessage())
              .toList();
      System.out.println(new ObjectMapper().writeValueAsString(errors));
    }
    System.exit(0);
  }
}
