// What HL7 calls the fields of the patient's segments and the components of their types, spelt as HAPI 2.6 spells them.

/**
 * Each version lists only what differs from the one before it. A field is `Name:TYPE`, without a type if it is plain
 * text, and with a star if it repeats. A number is the position of the next field, and a dash ends the list there.
 */
export const FIELD_NAMES: Readonly<Record<string, string>> = {
  "2.3": `
    HD NamespaceID UniversalID UniversalIDType;
    TS TimeOfAnEvent DegreeOfPrecision;
    CM_MSG MessageType TriggerEvent;
    PT ProcessingID ProcessingMode;
    CE Identifier Text NameOfCodingSystem AlternateIdentifier AlternateText NameOfAlternateCodingSystem;
    MSH FieldSeparator EncodingCharacters SendingApplication:HD SendingFacility:HD ReceivingApplication:HD
      ReceivingFacility:HD DateTimeOfMessage:TS Security MessageType:CM_MSG MessageControlID ProcessingID:PT VersionID
      SequenceNumber ContinuationPointer AcceptAcknowledgementType ApplicationAcknowledgementType CountryCode
      CharacterSet PrincipalLanguageOfMessage:CE;
    CN IDNumber FamilyName GivenName MiddleInitialOrName SuffixEgJRorIII PrefixEgDR DegreeEgMD SourceTable
      AssigningAuthority:HD;
    EVN EventTypeCode RecordedDateTime:TS DateTimePlannedEvent:TS EventReasonCode OperatorID:CN EventOccurred:TS;
    CX ID CheckDigit CodeIdentifyingTheCheckDigitSchemeEmployed AssigningAuthority:HD IdentifierTypeCode
      AssigningFacility:HD;
    XPN FamilyName GivenName MiddleInitialOrName SuffixEgJRorIII PrefixEgDR DegreeEgMD NameTypeCode
      NameRepresentationCode;
    XAD StreetAddress OtherDesignation City StateOrProvince ZipOrPostalCode Country AddressType
      OtherGeographicDesignation CountyParishCode CensusTract;
    XTN 9999999X99999CAnyText TelecommunicationUseCode TelecommunicationEquipmentType EmailAddress CountryCode
      AreaCityCode PhoneNumber Extension AnyText;
    DLN DriverSLicenseNumber IssuingStateProvinceCountry ExpirationDate;
    PID SetIDPatientID PatientIDExternalID:CX PatientIDInternalID:CX* AlternatePatientID:CX PatientName:XPN*
      MotherSMaidenName:XPN DateOfBirth:TS Sex PatientAlias:XPN* Race PatientAddress:XAD* CountyCode
      PhoneNumberHome:XTN* PhoneNumberBusiness:XTN* PrimaryLanguage:CE MaritalStatus* Religion PatientAccountNumber:CX
      SSNNumberPatient DriverSLicenseNumber:DLN MotherSIdentifier:CX EthnicGroup BirthPlace MultipleBirthIndicator
      BirthOrder Citizenship VeteransMilitaryStatus:CE NationalityCode:CE PatientDeathDateAndTime:TS
      PatientDeathIndicator;
    XON OrganizationName OrganizationNameTypeCode IDNumber CheckDigit CodeIdentifyingTheCheckDigitSchemeEmployed
      AssigningAuthority:HD IdentifierTypeCode AssigningFacilityID:HD;
    XCN IDNumber FamilyName GivenName MiddleInitialOrName SuffixEgJRorIII PrefixEgDR DegreeEgMD SourceTable
      AssigningAuthority:HD NameType IdentifierCheckDigit CodeIdentifyingTheCheckDigitSchemeEmployed
      IdentifierTypeCode AssigningFacilityID:HD;
    PD1 LivingDependency LivingArrangement PatientPrimaryFacility:XON* PatientPrimaryCareProviderNameIDNo:XCN*
      StudentIndicator Handicap LivingWill OrganDonor SeparateBill DuplicatePatient:CX* PublicityIndicator:CE
      ProtectionIndicator;
    JCC JobCode JobClass;
    NK1 SetIDNextOfKin NKName:XPN* Relationship:CE Address:XAD* PhoneNumber:XTN* BusinessPhoneNumber:XTN*
      ContactRole:CE StartDate EndDate NextOfKinAssociatedPartiesJobTitle NextOfKinJobAssociatedPartiesCodeClass:JCC
      NextOfKinAssociatedPartiesEmployeeNumber:CX OrganizationName:XON* MaritalStatus* Sex DateOfBirth:TS
      LivingDependency AmbulatoryStatus Citizenship PrimaryLanguage:CE LivingArrangement PublicityIndicator:CE
      ProtectionIndicator StudentIndicator Religion MotherSMaidenName:XPN NationalityCode:CE EthnicGroup
      ContactReason:CE ContactPersonSName:XPN* ContactPersonSTelephoneNumber:XTN* ContactPersonSAddress:XAD*
      AssociatedPartySIdentifiers:CX* JobStatus Race Handicap ContactPersonSocialSecurityNumber;
    PL PointOfCare Room Bed Facility:HD LocationStatus PersonLocationType Building Floor LocationType;
    FC FinancialClass EffectiveDate:TS;
    CM_DLD DischargeLocation EffectiveDate:TS;
    PV1 SetIDPatientVisit PatientClass AssignedPatientLocation:PL AdmissionType PreadmitNumber:CX
      PriorPatientLocation:PL AttendingDoctor:XCN* ReferringDoctor:XCN* ConsultingDoctor:XCN* HospitalService
      TemporaryLocation:PL PreadmitTestIndicator ReadmissionIndicator AdmitSource AmbulatoryStatus* VIPIndicator
      AdmittingDoctor:XCN* PatientType VisitNumber:CX FinancialClass:FC* ChargePriceIndicator CourtesyCode
      CreditRating ContractCode* ContractEffectiveDate* ContractAmount* ContractPeriod* InterestCode
      TransferToBadDebtCode TransferToBadDebtDate BadDebtAgencyCode BadDebtTransferAmount BadDebtRecoveryAmount
      DeleteAccountIndicator DeleteAccountDate DischargeDisposition DischargedToLocation:CM_DLD DietType
      ServicingFacility BedStatus AccountStatus PendingLocation:PL PriorTemporaryLocation:PL AdmitDateTime:TS
      DischargeDateTime:TS CurrentPatientBalance TotalCharges TotalAdjustments TotalPayments AlternateVisitID:CX
      VisitIndicator OtherHealthcareProvider:XCN*;
    PV2 PriorPendingLocation:PL AccommodationCode:CE AdmitReason:CE TransferReason:CE PatientValuables*
      PatientValuablesLocation VisitUserCode ExpectedAdmitDate:TS ExpectedDischargeDate:TS
      EstimatedLengthOfInpatientStay ActualLengthOfInpatientStay VisitDescription ReferralSourceCode:XCN
      PreviousServiceDate EmploymentIllnessRelatedIndicator PurgeStatusCode PurgeStatusDate SpecialProgramCode
      RetentionIndicator ExpectedNumberOfInsurancePlans VisitPublicityCode VisitProtectionIndicator
      ClinicOrganizationName:XON* PatientStatusCode VisitPriorityCode PreviousTreatmentDate
      ExpectedDischargeDisposition SignatureOnFileDate FirstSimilarIllnessDate PatientChargeAdjustmentCode
      RecurringServiceCode BillingMediaCode ExpectedSurgeryDateTime:TS MilitaryPartnershipCode
      MilitaryNonAvailabiltiyCode NewbornBabyIndicator BabyDetainedIndicator;
    AL1 SetIDAL1 AllergyType AllergyCodeMnemonicDescription:CE AllergySeverity AllergyReaction IdentificationDate;
    CP Price:MO PriceType FromValue ToValue RangeUnits:CE RangeType;
    MO Quantity Denomination;
    DG1 SetIDDiagnosis DiagnosisCodingMethod DiagnosisCode:CE DiagnosisDescription DiagnosisDateTime:TS DiagnosisType
      MajorDiagnosticCategory:CE DiagnosticRelatedGroup:CE DRGApprovalIndicator DRGGrouperReviewCode OutlierType:CE
      OutlierDays OutlierCost:CP GrouperVersionAndType DiagnosisPriority DiagnosingClinician:XCN*
      DiagnosisClassification ConfidentialIndicator AttestationDateTime:TS;
    MSA AcknowledgementCode MessageControlID TextMessage ExpectedSequenceNumber DelayedAcknowledgementType
      ErrorCondition:CE;
    MRG PriorPatientIDInternal:CX* PriorAlternatePatientID:CX* PriorPatientAccountNumber:CX PriorPatientIDExternal:CX
      PriorVisitNumber:CX PriorAlternateVisitID:CX PriorPatientName:XPN;`,
  "2.3.1": `
    MSG MessageType TriggerEvent MessageStructure;
    VID VersionID InternationalizationCode:CE InternationalVersionID:CE;
    MSH 9 MessageType:MSG 12 VersionID:VID 15 AcceptAcknowledgmentType ApplicationAcknowledgmentType 18 CharacterSet*
      20 AlternateCharacterSetHandlingScheme;
    XCN 2 FamilyLastName:FN 10 NameTypeCode 14 AssigningFacility:HD NameRepresentationCode;
    FN FamilyName LastNamePrefix;
    EVN 5 OperatorID:XCN*;
    XPN FamilyLastName:FN;
    XAD 11 AddressRepresentationCode;
    PID SetIDPID PatientID:CX PatientIdentifierList:CX* AlternatePatientIDPID:CX* 6 MotherSMaidenName:XPN*
      DateTimeOfBirth:TS 10 Race:CE* 16 MaritalStatus:CE Religion:CE 20 DriverSLicenseNumberPatient:DLN
      MotherSIdentifier:CX* EthnicGroup:CE* 26 Citizenship:CE* 28 Nationality:CE;
    XON 9 NameRepresentationCode;
    PD1 LivingDependency* 11 PublicityCode:CE;
    NK1 SetIDNK1 11 NextOfKinAssociatedPartiesJobCodeClass:JCC 13 OrganizationNameNK1:XON* MaritalStatus:CE 16
      DateTimeOfBirth:TS LivingDependency* AmbulatoryStatus* Citizenship:CE* 22 PublicityCode:CE 25 Religion:CE
      MotherSMaidenName:XPN* Nationality:CE EthnicGroup:CE* ContactReason:CE* 33
      NextOfKinAssociatedPartySIdentifiers:CX* 35 Race:CE*;
    PL 9 LocationDescription;
    DLD DischargeLocation EffectiveDate:TS;
    PV1 SetIDPV1 13 ReAdmissionIndicator 37 DischargedToLocation:DLD DietType:CE;
    PV2 8 ExpectedAdmitDateTime:TS ExpectedDischargeDateTime:TS 13 ReferralSourceCode:XCN* 30
      PatientChargeAdjustmentCode:CE 35 MilitaryNonAvailabilityCode;
    AL1 5 AllergyReaction*;
    DG1 SetIDDG1 3 DiagnosisCodeDG1:CE;
    MSA 5 DelayedAcknowledgmentType;
    MRG PriorPatientIdentifierList:CX* 4 PriorPatientID:CX 7 PriorPatientName:XPN*;`,
  "2.4": `
    MSH 21 ConformanceStatementID*;
    XCN 2 FamilyName:FN 4 SecondAndFurtherGivenNamesOrInitialsThereof 16 NameContext:CE NameValidityRange:DR
      NameAssemblyOrder;
    FN Surname OwnSurnamePrefix OwnSurname SurnamePrefixFromPartnerSpouse SurnameFromPartnerSpouse;
    DR RangeStartDateTime:TS RangeEndDateTime:TS;
    EVN 7 EventFacility:HD;
    CX 7 EffectiveDate ExpirationDate;
    XPN FamilyName:FN 3 SecondAndFurtherGivenNamesOrInitialsThereof 9 NameContext:CE NameValidityRange:DR
      NameAssemblyOrder;
    XAD StreetAddress:SAD 12 AddressValidityRange:DR;
    SAD StreetOrMailingAddress StreetName DwellingNumber;
    PID 8 AdministrativeSex 31 IdentityUnknownIndicator IdentityReliabilityCode* LastUpdateDateTime:TS
      LastUpdateFacility:HD SpeciesCode:CE BreedCode:CE Strain ProductionClassCode:CE;
    PD1 7 LivingWillCode OrganDonorCode 13 ProtectionIndicatorEffectiveDate PlaceOfWorship:XON*
      AdvanceDirectiveCode:CE* ImmunizationRegistryStatus ImmunizationRegistryStatusEffectiveDate
      PublicityCodeEffectiveDate MilitaryBranch MilitaryRankGrade MilitaryStatus;
    NK1 15 AdministrativeSex;
    PV1 45 DischargeDateTime:TS*;
    PV2 7 VisitUserCode* 33 ExpectedSurgeryDateAndTime:TS 38 ModeOfArrivalCode:CE RecreationalDrugUseCode:CE*
      AdmissionLevelOfCareCode:CE PrecautionCode:CE* PatientConditionCode:CE LivingWillCode OrganDonorCode
      AdvanceDirectiveCode:CE* PatientStatusEffectiveDate ExpectedLOAReturnDateTime:TS;
    AL1 SetIDAL1:CE AllergenTypeCode:CE AllergenCodeMnemonicDescription:CE AllergySeverityCode:CE
      AllergyReactionCode*;`,
  "2.5": `
    TS Time;
    MSG MessageCode;
    EI EntityIdentifier NamespaceID UniversalID UniversalIDType;
    MSH 21 MessageProfileIdentifier:EI*;
    XCN 12 CheckDigitScheme 19 EffectiveDate:TS ExpirationDate:TS ProfessionalSuffix AssigningJurisdiction:CWE
      AssigningAgencyOrDepartment:CWE;
    CWE Identifier Text NameOfCodingSystem AlternateIdentifier AlternateText NameOfAlternateCodingSystem
      CodingSystemVersionID AlternateCodingSystemVersionID OriginalText;
    CX IDNumber 3 CheckDigitScheme 9 AssigningJurisdiction:CWE AssigningAgencyOrDepartment:CWE;
    XPN 12 EffectiveDate:TS ExpirationDate:TS ProfessionalSuffix;
    XAD 13 EffectiveDate:TS ExpirationDate:TS;
    XTN TelephoneNumber 7 LocalNumber 10 ExtensionPrefix SpeedDialCode UnformattedTelephoneNumber;
    DLN LicenseNumber;
    PID 39 TribalCitizenship:CWE*;
    XON 5 CheckDigitScheme 8 AssigningFacility:HD 10 OrganizationIdentifier;
    JCC 3 JobDescriptionText;
    NK1 38 NextOfKinBirthPlace VIPIndicator;
    PL 10 ComprehensiveLocationIdentifier:EI AssigningAuthorityForLocation:HD;
    FC FinancialClassCode;
    PV2 48 ExpectedPreAdmissionTestingDateTime:TS NotifyClergyCode*;
    AL1 SetIDAL1;
    DG1 20 DiagnosisIdentifier:EI DiagnosisActionCode;
    MSA AcknowledgmentCode;`,
  "2.5.1": `
    NK1 2 NK1Name:XPN*;`,
  "2.6": `
    VID 2 InternationalizationCode:CWE InternationalVersionID:CWE;
    XON 4 IdentifierCheckDigit;
    MSH 7 DateTimeOfMessage 19 PrincipalLanguageOfMessage:CWE 22 SendingResponsibleOrganization:XON
      ReceivingResponsibleOrganization:XON SendingNetworkAddress:HD ReceivingNetworkAddress:HD;
    XCN 16 NameContext:CWE 19 EffectiveDate ExpirationDate;
    DR RangeStartDateTime RangeEndDateTime;
    EVN 2 RecordedDateTime DateTimePlannedEvent 6 EventOccurred;
    CX 2 IdentifierCheckDigit;
    XPN 9 NameContext:CWE 12 EffectiveDate ExpirationDate;
    XAD 13 EffectiveDate ExpirationDate ExpirationReason:CWE TemporaryIndicator BadAddressIndicator AddressUsage
      Addressee Comment PreferenceOrder ProtectionCode:CWE AddressIdentifier:EI;
    XTN 4 CommunicationAddress 13 EffectiveStartDate ExpirationDate ExpirationReason:CWE ProtectionCode:CWE
      SharedTelecommunicationIdentifier:EI PreferenceOrder;
    PID 7 DateTimeOfBirth 10 Race:CWE* 15 PrimaryLanguage:CWE MaritalStatus:CWE Religion:CWE 22 EthnicGroup:CWE* 26
      Citizenship:CWE* VeteransMilitaryStatus:CWE Nationality:CWE PatientDeathDateAndTime 33 LastUpdateDateTime 35
      SpeciesCode:CWE BreedCode:CWE 38 ProductionClassCode:CWE;
    PD1 11 PublicityCode:CWE 15 AdvanceDirectiveCode:CWE* 22 AdvanceDirectiveLastVerifiedDate;
    NK1 3 Relationship:CWE 7 ContactRole:CWE 14 MaritalStatus:CWE 16 DateTimeOfBirth 19 Citizenship:CWE*
      PrimaryLanguage:CWE 22 PublicityCode:CWE 25 Religion:CWE 27 Nationality:CWE EthnicGroup:CWE* ContactReason:CWE*
      35 Race:CWE*;
    FC 2 EffectiveDate;
    DLD DischargeToLocation:CWE EffectiveDate;
    PV1 38 DietType:CWE 44 AdmitDateTime DischargeDateTime;
    PV2 2 AccommodationCode:CWE AdmitReason:CWE TransferReason:CWE 8 ExpectedAdmitDateTime ExpectedDischargeDateTime
      30 PatientChargeAdjustmentCode:CWE 33 ExpectedSurgeryDateAndTime 38 ModeOfArrivalCode:CWE
      RecreationalDrugUseCode:CWE* AdmissionLevelOfCareCode:CWE PrecautionCode:CWE* PatientConditionCode:CWE 45
      AdvanceDirectiveCode:CWE* 47 ExpectedLOAReturnDateTime ExpectedPreAdmissionTestingDateTime 50
      AdvanceDirectiveLastVerifiedDate;
    AL1 2 AllergenTypeCode:CWE AllergenCodeMnemonicDescription:CWE AllergySeverityCode:CWE;
    CNE Identifier Text NameOfCodingSystem AlternateIdentifier AlternateText NameOfAlternateCodingSystem
      CodingSystemVersionID AlternateCodingSystemVersionID OriginalText;
    CP 5 RangeUnits:CWE;
    DG1 3 DiagnosisCodeDG1:CWE 5 DiagnosisDateTime 7 MajorDiagnosticCategory:CNE DiagnosticRelatedGroup:CNE 11
      OutlierType:CWE 19 AttestationDateTime 22 ParentDiagnosis:EI DRGCCLValueCode:CWE DRGGroupingUsage
      DRGDiagnosisDeterminationStatus PresentOnAdmissionIndicator;
    MSA 6 ErrorCondition:CNE MessageWaitingNumber MessageWaitingPriority;`,
};
